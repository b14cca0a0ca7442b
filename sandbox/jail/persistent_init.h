/*
 * What a sandbox's first process does for a persistent program: between calls it keeps the program
 * stopped, and lets no other process live.
 */
#pragma once

#include <sys/types.h>

/* One byte on the channel, from the supervisor. */
enum persistent_init_command {
    PERSISTENT_INIT_PAUSE = 'p', /* answered with INIT_PAUSED */
    PERSISTENT_INIT_RESUME = 'r',
    PERSISTENT_INIT_INTERRUPT = 'i',
};

/*
 * Returns the wait status once the program has ended. It also returns if the program runs during a
 * pause, as a timer that sends SIGCONT can make it; the caller's exit then ends the sandbox.
 */
int persistent_init_serve(pid_t program, int channel_fd);
