#include "tests/fuzz/fixtures.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"

static struct file_path folder;

const struct signing_key *fixture_key(size_t number)
{
    static struct signing_key keys[FIXTURE_KEY_COUNT];
    insist(number < FIXTURE_KEY_COUNT);
    struct signing_key *key = &keys[number];
    if (key->secret == NULL) {
        const unsigned char secret[32] = {(unsigned char)number};
        size_t size = PUBLIC_KEY_SIZE;
        key->secret = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret, sizeof secret);
        insist(EVP_PKEY_get_raw_public_key(key->secret, key->public_key.bytes, &size) == 1);
    }
    return key;
}

static void remove_folder(void)
{
    struct error error;
    insist_ok(file_remove_tree(folder.text, &error));
}

const char *fixture_folder(void)
{
    struct error error;
    if (folder.text[0] == '\0') {
        const char *parent = getenv("TMPDIR");
        insist_ok(file_path_resolve(&folder, parent == NULL ? P_tmpdir : parent,
                                    "assent-fuzz-XXXXXX", &error));
        insist(mkdtemp(folder.text) != NULL && atexit(remove_folder) == 0);
    }
    return folder.text;
}

/* Cut to size afterwards, since ext4 flushes a file that is emptied and written again. */
void fixture_write(const char *name, struct slice bytes)
{
    struct error error;
    struct file_path path;
    insist_ok(file_path_resolve(&path, fixture_folder(), name, &error));
    AUTO_CLOSE int fd = open(path.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    insist(fd >= 0);
    insist_ok(file_write_fd(fd, bytes, &error));
    insist(ftruncate(fd, (off_t)bytes.length) == 0);
}
