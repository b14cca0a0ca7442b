/* Preloaded into a gateway, to fail its calls as told by the file that FAULTS names. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum fault {
    FAULT_ALLOCATION = 1,
    FAULT_SYNC,
    FAULT_FULL_DISK,
    FAULT_CRASH, /* ends the process before it changes or syncs a file */
};

static struct fault_switch {
    atomic_long kind;
    atomic_long countdown; /* of the calls that pass first */
    atomic_long persists;
    atomic_long fired;
} * told;

static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void map_switch(void)
{
    const char *path = getenv("FAULTS");
    int fd = path == NULL ? -1 : open(path, O_RDWR | O_CLOEXEC);
    void *mapped = mmap(NULL, sizeof *told, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED) {
        abort();
    }
    close(fd);
    told = mapped;
}

static bool fails(enum fault kind, int cause)
{
    if (told == NULL || is_spared || told->kind != kind) {
        return false;
    }
    long left = told->countdown--;
    if (left > 0 || (left < 0 && !told->persists)) {
        return false;
    }
    told->fired++;
    errno = cause;
    return true;
}

static void may_crash(void)
{
    if (fails(FAULT_CRASH, 0)) {
        kill(getpid(), SIGKILL);
        _exit(EXIT_FAILURE); /* the first process of a namespace cannot kill itself */
    }
}

static bool fails_on_disk(enum fault kind, int cause)
{
    may_crash();
    return fails(kind, cause);
}

static bool is_file(int fd)
{
    struct stat about;
    return fd > STDERR_FILENO && fstat(fd, &about) == 0 && S_ISREG(about.st_mode);
}

#define NEXT(name)                                    \
    ({                                                \
        static void *_Atomic next;                    \
        next = next ? next : dlsym(RTLD_NEXT, #name); \
        (__typeof__(&(name)))next;                    \
    })

void *malloc(size_t size)
{
    return fails(FAULT_ALLOCATION, ENOMEM) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails(FAULT_ALLOCATION, ENOMEM) ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return size > 0 && fails(FAULT_ALLOCATION, ENOMEM) ? NULL : NEXT(realloc)(ptr, size);
}

/* Only a sanitizer calls this, whenever a new thread first gets to run, and aborts if it fails. */
int pthread_getattr_np(pthread_t th, pthread_attr_t *attr)
{
    is_spared = true;
    int failure = NEXT(pthread_getattr_np)(th, attr);
    is_spared = false;
    return failure;
}

int fsync(int fd)
{
    return fails_on_disk(FAULT_SYNC, EIO) ? -1 : NEXT(fsync)(fd);
}

int fdatasync(int fildes)
{
    return fails_on_disk(FAULT_SYNC, EIO) ? -1 : NEXT(fdatasync)(fildes);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    return is_file(fd) && fails_on_disk(FAULT_FULL_DISK, ENOSPC) ? -1 : NEXT(write)(fd, buf, n);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails_on_disk(FAULT_FULL_DISK, ENOSPC) ? -1 : NEXT(pwrite64)(fd, buf, n, offset);
}

int syncfs(int fd)
{
    return fails_on_disk(FAULT_SYNC, EIO) ? -1 : NEXT(syncfs)(fd);
}

ssize_t sendfile64(int out_fd, int in_fd, off64_t *offset, size_t count)
{
    return is_file(out_fd) && fails_on_disk(FAULT_FULL_DISK, ENOSPC)
               ? -1
               : NEXT(sendfile64)(out_fd, in_fd, offset, count);
}

int mkdirat(int fd, const char *path, mode_t mode)
{
    return fails_on_disk(FAULT_FULL_DISK, ENOSPC) ? -1 : NEXT(mkdirat)(fd, path, mode);
}

int linkat(int fromfd, const char *from, int tofd, const char *to, int flags)
{
    return fails_on_disk(FAULT_FULL_DISK, ENOSPC) ? -1
                                                  : NEXT(linkat)(fromfd, from, tofd, to, flags);
}

int symlinkat(const char *from, int tofd, const char *to)
{
    return fails_on_disk(FAULT_FULL_DISK, ENOSPC) ? -1 : NEXT(symlinkat)(from, tofd, to);
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    may_crash();
    return NEXT(renameat)(oldfd, old, newfd, new);
}

int unlinkat(int fd, const char *name, int flag)
{
    may_crash();
    return NEXT(unlinkat)(fd, name, flag);
}
