#include "scheduler/gang/terms.h"

#include <inttypes.h>

struct str terms_key(const void *terms)
{
    return ((const struct terms *)terms)->key;
}

static bool says_nothing(const struct terms_info *info)
{
    return !info->n_roles && !info->n_min_resources && !info->fallback_mode &&
           !info->placement_timeout_ms && !info->recovery_timeout_ms &&
           !info->max_runtime_seconds && !info->min_omits_successes &&
           text_is_empty(info->parent) && text_is_empty(info->caveat) && text_is_empty(info->hint);
}

static void write_key(struct buf *key, const struct terms_info *info)
{
    const char *texts[] = {info->parent, info->parent_kind, info->caveat, info->hint};

    buf_clear(key);
    buf_printf(key, "%d %" PRId64 " %" PRId64 " %d %" PRId32 " %zu", info->fallback_mode,
               info->placement_timeout_ms, info->recovery_timeout_ms, info->min_omits_successes,
               info->parent_min_count, info->n_roles);
    buf_printf(key, " %" PRId64, info->max_runtime_seconds);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buf_printf(key, "%c%s", '\0', texts[i] ? texts[i] : "");
    for (size_t i = 0; i < info->n_roles; i++)
        buf_printf(key, "%c%" PRId32 " %d %" PRId64 " %s", '\0', info->roles[i].min_count,
                   info->roles[i].implicit, info->roles[i].since_at, info->roles[i].name);
    for (size_t i = 0; i < info->n_min_resources; i++)
        buf_printf(key, "%c%" PRId64 " %s", '\0', info->min_resources[i].value,
                   info->min_resources[i].resource);
}

static struct terms *copy(struct scheduler *s, const struct terms_info *from)
{
    struct terms *terms = xcalloc(1, sizeof *terms);
    struct terms_info *info = &terms->info;
    const char **texts[] = {&info->parent, &info->parent_kind, &info->caveat, &info->hint};
    struct role_minimum *roles = arena_array(&terms->storage, from->n_roles, sizeof *roles);
    struct amount *amounts = arena_array(&terms->storage, from->n_min_resources, sizeof *amounts);

    *info = *from;
    terms->key = (struct str){arena_str(&terms->storage, buf_str(&s->text)), s->text.len};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = text_is_empty(*texts[i]) ? NULL : arena_text(&terms->storage, *texts[i]);
    info->n_roles = MIN(from->n_roles, MOST_ROLES);
    for (size_t i = 0; i < info->n_roles; i++)
        roles[i] = (struct role_minimum){intern(&s->cluster.strings, from->roles[i].name),
                                         MAX(MIN(from->roles[i].min_count, LARGEST_QUORUM + 1), 0),
                                         from->roles[i].implicit, from->roles[i].since_at};
    for (size_t i = 0; i < info->n_min_resources; i++)
        amounts[i] = (struct amount){intern(&s->cluster.strings, from->min_resources[i].resource),
                                     from->min_resources[i].value};
    info->roles = roles;
    info->min_resources = amounts;
    map_add(&s->terms, terms);
    return terms;
}

static void drop(struct scheduler *s, struct terms *terms)
{
    if (!terms || --terms->references > 0)
        return;
    map_remove(&s->terms, terms);
    for (size_t i = 0; i < terms->info.n_roles; i++)
        intern_drop(&s->cluster.strings, terms->info.roles[i].name);
    for (size_t i = 0; i < terms->info.n_min_resources; i++)
        intern_drop(&s->cluster.strings, terms->info.min_resources[i].resource);
    arena_release(&terms->storage);
    free(terms);
}

bool terms_set(struct scheduler *s, struct terms **field, const struct terms_info *info)
{
    struct terms *old = *field, *new = NULL;

    if (!says_nothing(info)) {
        write_key(&s->text, info);
        new = map_get(&s->terms, buf_str(&s->text));
        new = new ? new : copy(s, info);
        new->references++;
    }
    bool changed = new != old;

    *field = new;
    drop(s, old);
    return changed;
}

/* Any rule will do that a restart repeats. */
static bool supersedes(const char *text, const char *other)
{
    return text && (!other || strcmp(text, other) < 0);
}

void terms_merge(struct terms_info *into, const struct terms_info *more)
{
    struct terms_info stronger = {
        .fallback_mode = MAX(into->fallback_mode, more->fallback_mode),
        .placement_timeout_ms = MAX(into->placement_timeout_ms, more->placement_timeout_ms),
        .recovery_timeout_ms = MAX(into->recovery_timeout_ms, more->recovery_timeout_ms),
        .min_omits_successes = more->min_omits_successes,
        .roles = more->roles,
        .n_roles = more->n_roles > into->n_roles ? more->n_roles : 0,
        .min_resources = more->min_resources,
        .n_min_resources =
            more->n_min_resources > into->n_min_resources ? more->n_min_resources : 0,
        .parent = supersedes(more->parent, into->parent) ? more->parent : NULL,
        .parent_kind = more->parent_kind,
        .parent_min_count = more->parent_min_count,
        .caveat = supersedes(more->caveat, into->caveat) ? more->caveat : NULL,
        .hint = supersedes(more->hint, into->hint) ? more->hint : NULL,
    };

    terms_override(into, &stronger);
}

void terms_override(struct terms_info *into, const struct terms_info *object)
{
    if (object->n_roles) {
        into->roles = object->roles;
        into->n_roles = object->n_roles;
    }
    if (object->n_min_resources) {
        into->min_resources = object->min_resources;
        into->n_min_resources = object->n_min_resources;
    }
    if (object->parent) {
        into->parent = object->parent;
        into->parent_kind = object->parent_kind;
        into->parent_min_count = object->parent_min_count;
    }
    if (object->fallback_mode)
        into->fallback_mode = object->fallback_mode;
    if (object->placement_timeout_ms)
        into->placement_timeout_ms = object->placement_timeout_ms;
    if (object->recovery_timeout_ms)
        into->recovery_timeout_ms = object->recovery_timeout_ms;
    into->min_omits_successes |= object->min_omits_successes;
    into->caveat = object->caveat ? object->caveat : into->caveat;
    into->hint = object->hint ? object->hint : into->hint;
}
