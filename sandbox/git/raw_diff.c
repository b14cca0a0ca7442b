#include "sandbox/git/raw_diff.h"

/* A record is ":MODE MODE ID ID STATUS", and then the path. */
bool git_raw_diff_next(struct slice *records, struct diff_record *record)
{
    struct slice path;
    if (!slice_starts_with(*records, ":") || !slice_cut(records, '\0', &record->summary) ||
        !slice_cut(records, '\0', &path)) {
        return false;
    }
    record->path = path.data;
    struct slice rest = slice_from(record->summary, strlen(":"));
    return slice_cut(&rest, ' ', &record->modes[OLD_END]) &&
           slice_cut(&rest, ' ', &record->modes[NEW_END]) &&
           slice_cut(&rest, ' ', &record->ids[OLD_END]) &&
           slice_cut(&rest, ' ', &record->ids[NEW_END]);
}
