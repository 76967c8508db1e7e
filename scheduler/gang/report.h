/* report: what users are told about a gang, and when. API writes are scarce, so a gang that starts
 * promptly is written once, and one whose situation keeps changing ever more rarely. */
#pragma once

#include "scheduler/gang/gang.h"

/* Under way at once. Other gangs wait in line, and their status is made when their turn comes. */
enum { MOST_STATUS_WRITES = 64 };

enum gang_phase report_phase(const struct gang *gang);
/* Appends the gang's situation. A shortage that was worked out less than `max_age_ms` ago will do.
 */
void report_describe(struct scheduler *s, struct gang *gang, int64_t max_age_ms, struct buf *text);
/* Appends what else a waiting gang's owner should know, such as why it does not preempt. */
void report_remarks(const struct gang *gang, struct buf *text);
/* Appends `before` and the settings that have no effect, if there are any. */
void report_caveats(const struct gang *gang, const char *before, struct buf *text);
/* Writes the status and posts an event, if there is news and it is time. */
void report_news(struct scheduler *s, struct gang *gang);
/* Does the same for those in line, as far as writes have ended. */
void report_serve_line(struct scheduler *s);
/* Takes a stored status as what users last heard. A new object has heard nothing else. */
void report_adopt(struct gang *gang, const struct group_status *stored, bool is_new);
void report_notice(struct scheduler *s, const struct gang *gang, struct action notice);
