/* lookalikes: a backlog is mostly the same few jobs over and over. While one of them does not fit,
 * neither do those behind it, so they follow it and the queue passes them over at no cost.
 *
 * A gang follows only one that is ahead of it, has the same likeness, and declares no longer a run
 * time. Followers have followers, so that few come forward when one gang leaves. */
#pragma once

#include "scheduler/gang/gang.h"

/* Of a gang that has just been reviewed. */
struct likeness likeness_of(const struct scheduler *s, const struct gang *gang);
bool likeness_equal(const struct likeness *a, const struct likeness *b);
/* False if the gang may be failing for a reason of its own that its likeness does not show. */
bool lookalikes_may_lead(const struct scheduler *s, const struct gang *gang);

/* One walk along the queue keeps, in a map, the last gang of each likeness that does not fit. */
struct map lookalikes_begin(const struct scheduler *s);
void lookalikes_note_misfit(struct map *misfits, struct gang *gang);
/* Makes the gang follow one of the misfits, if there is one that shows that it does not fit. */
bool lookalikes_follow(const struct scheduler *s, struct map *misfits, struct gang *gang);
