/* decoder: what the readers of API objects share. Reading goes on after a bad field, so that as
 * much as possible is known; the first problem is kept. All results live in the arena. */
#pragma once

#include "pkg/base/error.h"
#include "pkg/json/scan.h"
#include "scheduler/objects.h"

struct decoder {
    struct scan scan;
    struct arena *arena;
    const char *problem;
    size_t n_items; /* appended to all lists together */
};

struct decoder decoder_begin(struct str json, struct arena *arena);
/* Whether reading has stopped because the lists were too long. */
bool decoder_is_overfull(const struct decoder *d);
/* Returns the first problem, those of syntax and type included, or NULL. */
const char *decoder_end(struct decoder *d);
void decoder_complain(struct decoder *d, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* How much of a bad value a complaint quotes, for "%.*s". */
int excerpt_length(const char *text);
/* For a name whose length the API server does not check. One that is longer than any object's is
 * cut, and told from others by a digest, so that messages can carry it. Accepts NULL. */
const char *bounded_name(struct arena *arena, const char *name);

/* Adds the variable `item` to an array that was built by this macro alone, from NULL and 0. */
#define DECODER_APPEND(d, items, count, item)                                                      \
    ((items) = (__typeof__(&(item)))decoder_append(d, items, &(count), &(item), sizeof(item)))
void *decoder_append(struct decoder *d, const void *items, size_t *count, const void *item,
                     size_t item_size);

/* Each of these reads one value. */
const char *decode_text(struct decoder *d);
int32_t decode_int32(struct decoder *d);
/* Unix seconds; 0 for null. */
int64_t decode_time(struct decoder *d);
/* The index of the string in `words`, or -1. Null reads as "". */
int decode_word(struct decoder *d, const char *const *words, size_t n_words);
struct texts {
    const char *const *items;
    size_t len;
};

/* An array of strings. A null among them reads as "". */
struct texts decode_texts(struct decoder *d);
/* Whether the array has an element. */
bool decode_has_elements(struct decoder *d);
/* Whether the value is anything but null. */
bool decode_is_set(struct decoder *d);
/* Whether a preemptionPolicy is Never. */
bool decode_never_preempts(struct decoder *d);

/* An entry of status.conditions. The spans are as scan_string gives them. */
struct condition {
    struct str type, status, reason, message, last_transition_time;
};

struct condition decode_condition(struct scan *s);

/* A map of strings, left in the JSON: annotations can be large, and few are ever looked up. */
struct text_map {
    const struct text_pair {
        struct str key, value; /* as written */
    } * pairs;
    size_t len;
};

struct text_map decode_text_map(struct decoder *d);
/* A copy in `arena`; NULL if absent. */
const char *text_map_get(struct text_map map, const char *key, struct arena *arena);
/* A copy of all pairs. */
const struct label *text_map_labels(struct text_map map, struct arena *arena, size_t *n_labels);

struct metadata {
    const char *uid, *namespace, *name;
    int64_t generation, created_at;
    struct str version; /* its resourceVersion, which a manifest lacks */
    bool terminating;
    int64_t deleted_at;                         /* when the grace period ends */
    struct str controller_kind, controller_uid; /* of the owner that is its controller */
    struct str controller_api, controller_name;
    struct text_map labels, annotations;
};

void decode_metadata(struct decoder *d, struct metadata *meta);
/* scan_next for a loop over a whole object. It reads the metadata on the way. */
bool decode_next_part(struct decoder *d, struct scan_loop *loop, struct metadata *meta);
/* Whether the object has a namespace, a name and a UID. Call it after decoder_end. */
bool decoder_identified(const struct decoder *d, const struct metadata *meta, struct error *err);
/* Ends the reading of an object that is of no use if it has any problem, or no name. */
bool decoder_end_named(struct decoder *d, const struct metadata *meta, struct error *err);
/* Ends the reading of a group, which fails only if it cannot be identified. `*group` is then `read`
 * with its problem and its identity; a name that `read` has already stays. */
bool decoder_end_group(struct decoder *d, const struct metadata *meta, struct group_info read,
                       struct group_info *group, struct error *err);
/* One string of an object's metadata, as scan_string gives it, without decoding the rest. */
struct str metadata_find_string(struct str object, const char *key);
