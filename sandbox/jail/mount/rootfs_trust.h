/* Makes the programs in a sandbox trust its certificate authority, with no setting of theirs. */
#pragma once

#include "sandbox/egress/trust/authority.h"
#include "sandbox/sandbox.h"

/* For a sandbox with inspected hosts: what the programs read that do not use the system's files. */
extern const struct sandbox_pair ROOTFS_TRUST_VARIABLES[];
extern const size_t ROOTFS_TRUST_VARIABLE_COUNT;

/*
 * For the supervisor, once the system and the toolchains are in the rootfs and before any program
 * starts, since Node reads its authorities at once. Does nothing with an empty certificate.
 */
MUST_CHECK enum status rootfs_trust(const struct sandbox_job *job,
                                    const struct authority_certificate *certificate,
                                    struct error *error);
