#include <stdio.h>

#include "daemon/maintenance/maintenance.h"

const char *sessions_counted(uint64_t count)
{
    static char text[sizeof "18446744073709551615 sessions"];
    snprintf(text, sizeof text, "%llu session%s", (unsigned long long)count, count == 1 ? "" : "s");
    return text;
}

bool check_guest(guest_t *guest, audit_t *audit, failure_t *failure)
{
    image_t *image = &guest->image;
    bool is_known = image_is_of_known_format(image, guest->paths.file, failure);
    if (!is_known && !image_format_may_be_damaged(image)) {
        return false;
    }
    image->format = is_known ? image->format : image->heads.seal.format;
    sums_t sums;
    sums_init(&sums, image->heads.versions[0].last_page + 1);
    bool whole = audit_run(audit, image, &sums);
    sums_free(&sums);
    if (audit->is_damaged) {
        if (guest_act_as_owner(guest, true)) {
            damage_note_write(&guest->paths, audit->damage.text);
        }
        fail_as_damaged(failure, guest->paths.file, audit->damage.text);
    }
    return whole && is_known;
}

bool maintenance_check(const char *directory, failure_t *failure)
{
    guest_t guest;
    audit_t audit = {0};
    bool whole =
        guest_open(&guest, directory, false, failure) && check_guest(&guest, &audit, failure);
    if (whole) {
        printf("the store %s is whole: %s, %llu records%s\n", guest.paths.file,
               sessions_counted(audit.sessions), (unsigned long long)audit.records,
               guest.image.format == 1 ? " (of format 1, which has no checksums)" : "");
    }
    guest_close(&guest);
    return whole;
}
