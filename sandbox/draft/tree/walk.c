#include "sandbox/draft/tree/walk.h"

struct listing {
    int fd; /* or -1, without a folder */
    struct string_list names;
    size_t next;
};

static void listing_release(struct listing *listing)
{
    fd_close(&listing->fd);
    string_list_release(&listing->names);
}

bool walk_is_out_of_reach(int number)
{
    return beneath_is_absent(number) || number == EACCES || number == EXDEV;
}

static enum status listing_open(int root_fd, const char *folder, struct listing *listing,
                                struct error *error)
{
    if (root_fd < 0) {
        return STATUS_OK;
    }
    listing->fd = beneath_open(root_fd, folder, BENEATH_FOLDER);
    enum status status =
        listing->fd < 0 ? fail_errno(error, "cannot list it")
                        : beneath_list(listing->fd, "", WALK_NAME_LIMIT, &listing->names, error);
    if (status == STATUS_OK || (status == STATUS_SYSTEM && walk_is_out_of_reach(errno))) {
        return STATUS_OK;
    }
    return fail_within(error, status, "%s/", folder);
}

static const char *listing_peek(const struct listing *listing)
{
    return listing->next < listing->names.count ? listing->names.items[listing->next] : NULL;
}

/* Whether the listing has the name. Names must be asked for in order. */
static bool listing_take(struct listing *listing, const char *name)
{
    for (const char *own = NULL; (own = listing_peek(listing)) != NULL;) {
        int order = strcmp(own, name);
        if (order > 0) {
            break;
        }
        listing->next++;
        if (order == 0) {
            return true;
        }
    }
    return false;
}

static enum status look(int folder_fd, const char *path, struct stat *about, struct error *error)
{
    if (fstatat(folder_fd, beneath_name(path), about, AT_SYMLINK_NOFOLLOW) == 0) {
        return STATUS_OK;
    }
    *about = (struct stat){0};
    return walk_is_out_of_reach(errno) ? STATUS_OK : fail_errno(error, "%s", path);
}

/* A time in the future comes from another clock, and says nothing. */
static void note_time(struct walk *walk, const struct stat *about)
{
    if (about->st_mode != 0 && !stamps_is_older(about, walk->start)) {
        walk->saw_change |= about->st_ctim.tv_sec <= stamps_now().tv_sec + 1;
    }
}

static bool can_be_copied(int folder_fd, const struct walk_entry *entry)
{
    if (!S_ISREG(entry->found.st_mode)) {
        return S_ISDIR(entry->found.st_mode) || S_ISLNK(entry->found.st_mode);
    }
    struct stat about;
    AUTO_CLOSE int fd = beneath_open_file(folder_fd, beneath_name(entry->path), &about);
    return fd >= 0 || !walk_is_out_of_reach(errno);
}

struct listings {
    struct listing tree;
    struct listing base;
    struct listing layers[2];
};

static void listings_release(struct listings *listings)
{
    listing_release(&listings->tree);
    listing_release(&listings->base);
    listing_release(&listings->layers[0]);
    listing_release(&listings->layers[1]);
}

static enum status walk_name(struct walk *walk, struct listings *listings, const char *path,
                             struct error *error)
{
    const char *name = beneath_name(path);
    bool is_in_tree = listing_take(&listings->tree, name);
    bool is_in_base = listing_take(&listings->base, name);
    bool is_from_below = is_in_tree && is_in_base && !listing_take(&listings->layers[0], name) &&
                         !listing_take(&listings->layers[1], name);
    if ((is_from_below && walk->stamps == NULL) ||
        (walk->passed_over != NULL && string_list_has(walk->passed_over, slice_of(path)))) {
        return STATUS_OK;
    }
    struct walk_entry entry = {.path = path};
    TRY(is_in_tree ? look(listings->tree.fd, path, &entry.found, error) : STATUS_OK);
    if (walk->stamps != NULL) {
        note_time(walk, &entry.found);
        if (is_from_below && stamps_have(walk->stamps, path, &entry.found)) {
            return STATUS_OK;
        }
        if (!can_be_copied(listings->tree.fd, &entry)) {
            entry.found = (struct stat){0};
        }
    }
    TRY(is_in_base ? look(listings->base.fd, path, &entry.base, error) : STATUS_OK);
    return entry.found.st_mode == 0 && entry.base.st_mode == 0
               ? STATUS_OK
               : walk->visit(walk->context, &entry, error);
}

enum status walk_folder(struct walk *walk, const char *folder, struct error *error)
{
    CLEANUP(listings_release)
    struct listings listings = {{.fd = -1}, {.fd = -1}, {{.fd = -1}, {.fd = -1}}};
    TRY(listing_open(walk->tree_fd, folder, &listings.tree, error));
    TRY(listing_open(walk->base_fd, folder, &listings.base, error));
    for (size_t i = 0; i < COUNT_OF(listings.layers); i++) {
        TRY(listing_open(walk->layer_fds[i], folder, &listings.layers[i], error));
    }
    struct stat about;
    if (listings.tree.fd >= 0 && fstat(listings.tree.fd, &about) == 0) {
        note_time(walk, &about); /* after the listing, so that it covers a name that has gone */
    }
    for (;;) {
        const char *name = listing_peek(&listings.tree);
        const char *other = listing_peek(&listings.base);
        if (name == NULL || (other != NULL && strcmp(other, name) < 0)) {
            name = other;
        }
        if (name == NULL) {
            return STATUS_OK;
        }
        struct file_path path;
        TRY(beneath_join(folder, slice_of(name), &path, error));
        TRY(walk_name(walk, &listings, path.text, error));
    }
}

struct descent {
    struct walk outer;
    struct string_list folders;
};

static enum status visit_and_queue(void *context, const struct walk_entry *entry,
                                   struct error *error)
{
    struct descent *descent = context;
    TRY(descent->outer.visit(descent->outer.context, entry, error));
    return S_ISDIR(entry->found.st_mode) || S_ISDIR(entry->base.st_mode)
               ? string_list_add(&descent->folders, slice_of(entry->path), error)
               : STATUS_OK;
}

enum status walk_all(struct walk *walk, struct error *error)
{
    struct descent descent = {.outer = *walk};
    struct walk inner = *walk;
    inner.visit = visit_and_queue;
    inner.context = &descent;
    enum status status = string_list_add(&descent.folders, slice_of(""), error);
    for (size_t i = 0; status == STATUS_OK && i < descent.folders.count; i++) {
        status = walk_folder(&inner, descent.folders.items[i], error);
    }
    walk->saw_change = inner.saw_change;
    string_list_release(&descent.folders);
    return status;
}

mode_t walk_copied_mode(mode_t mode)
{
    return S_ISDIR(mode) ? mode & ~S_ISUID : mode & ~(S_ISUID | S_ISGID);
}
