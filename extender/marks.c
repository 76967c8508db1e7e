#include "extender/marks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pkg/base/alloc.h"
#include "pkg/base/buf.h"
#include "pkg/kube/timestamp.h"

enum { RECORD_VERSION = 1, ID_DIGITS = 16 };

void marks_read(const struct metadata *meta, struct arena *arena, struct pod_info *pod)
{
    const char *commit = text_map_get(meta->annotations, MARK_COMMIT, arena);
    const char *eviction = text_map_get(meta->annotations, MARK_EVICTION, arena);
    const char *blocked = text_map_get(meta->annotations, MARK_BLOCKED, arena);
    const char *backfill = text_map_get(meta->annotations, MARK_BACKFILL, arena);

    if (backfill)
        pod->backfill = backfill_record_parse(backfill, pod->uid, arena);
    if (commit)
        pod->commit = commit_record_parse(commit, arena);
    if (eviction)
        pod->eviction = eviction_record_parse(eviction, pod->uid, arena);
    if (blocked)
        pod->blocked_spec = blocked_record_parse(blocked, arena);
    pod->nomination_is_ours =
        !text_is_empty(pod->nominated_node) &&
        text_equal(pod->nominated_node,
                   text_map_get(meta->annotations, MARK_NOMINATED_NODE, arena));
}

char *commit_record_format(const struct commit_record *record)
{
    struct buf out = {0};

    buf_printf(
        &out, "{\"v\":%d,\"id\":\"%016" PRIx64 "\",\"size\":%" PRIu32 ",\"run\":\"%016" PRIx64 "\"",
        RECORD_VERSION, record->id, record->size, record->run);
    if (record->group_size)
        buf_printf(&out, ",\"groupSize\":%" PRIu32, record->group_size);
    if (!text_is_empty(record->awaits)) {
        buf_puts(&out, ",\"awaits\":");
        buf_put_json_string(&out, str_of(record->awaits));
    }
    if (record->excused)
        buf_puts(&out, ",\"excused\":true");
    if (record->broken)
        buf_puts(&out, ",\"broken\":true");
    if (record->collected)
        buf_printf(&out, ",\"collected\":%" PRIu32, record->collected);
    if (record->lost_at)
        buf_printf(&out, ",\"lostAt\":%" PRId64, record->lost_at);
    if (record->whole)
        buf_printf(&out, ",\"whole\":%" PRIu32, record->whole);
    if (record->mends)
        buf_printf(&out, ",\"mends\":%" PRId64, record->mends);
    if (record->last_failure)
        buf_printf(&out, ",\"lastFailure\":%" PRId64, record->last_failure);
    buf_putc(&out, '}');
    return buf_take(&out);
}

static uint64_t decode_id(struct decoder *d)
{
    const char *text = decode_text(d);

    if (text && strlen(text) == ID_DIGITS && strspn(text, "0123456789abcdef") == ID_DIGITS)
        return strtoull(text, NULL, 16);
    decoder_complain(d, "not an id");
    return 0;
}

static uint32_t decode_count(struct decoder *d)
{
    int32_t count = decode_int32(d);

    if (count < 0)
        decoder_complain(d, "not a count");
    return (uint32_t)count;
}

/* Bounded, so that the scheduler can add to it and count it in milliseconds. */
static int64_t decode_unix_seconds(struct decoder *d)
{
    int64_t seconds = scan_integer(&d->scan);

    if (seconds < 0 || seconds > TIMESTAMP_LATEST)
        decoder_complain(d, "not a time");
    return seconds;
}

struct commit_record commit_record_parse(const char *text, struct arena *arena)
{
    struct decoder d = decoder_begin(str_of(text), arena);
    struct commit_record record = {0};
    int32_t version = 0;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (str_is(m.key, "v"))
            version = decode_int32(&d);
        else if (str_is(m.key, "id"))
            record.id = decode_id(&d);
        else if (str_is(m.key, "run"))
            record.run = decode_id(&d);
        else if (str_is(m.key, "size"))
            record.size = decode_count(&d);
        else if (str_is(m.key, "groupSize"))
            record.group_size = decode_count(&d);
        else if (str_is(m.key, "awaits"))
            record.awaits = decode_text(&d);
        else if (str_is(m.key, "excused"))
            record.excused = scan_bool(&d.scan);
        else if (str_is(m.key, "broken"))
            record.broken = scan_bool(&d.scan);
        else if (str_is(m.key, "collected"))
            record.collected = decode_count(&d);
        else if (str_is(m.key, "lostAt"))
            record.lost_at = decode_unix_seconds(&d);
        else if (str_is(m.key, "whole"))
            record.whole = decode_count(&d);
        else if (str_is(m.key, "mends"))
            record.mends = decode_unix_seconds(&d);
        else if (str_is(m.key, "lastFailure"))
            record.last_failure = decode_unix_seconds(&d);
    }
    if (decoder_end(&d) || version != RECORD_VERSION || record.id == 0)
        return (struct commit_record){0};
    return record;
}

char *eviction_record_format(const struct eviction_record *record, const char *pod_uid)
{
    struct buf out = {0};

    buf_printf(&out,
               "{\"v\":%d,\"id\":\"%016" PRIx64 "\",\"size\":%" PRIu32 ",\"at\":%" PRId64
               ",\"pod\":",
               RECORD_VERSION, record->id, record->size, record->at);
    buf_put_json_string(&out, str_of(pod_uid));
    buf_putc(&out, '}');
    return buf_take(&out);
}

struct eviction_record eviction_record_parse(const char *text, const char *pod_uid,
                                             struct arena *arena)
{
    struct decoder d = decoder_begin(str_of(text), arena);
    struct eviction_record record = {0};
    int32_t version = 0;
    const char *named_uid = NULL;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (str_is(m.key, "v"))
            version = decode_int32(&d);
        else if (str_is(m.key, "id"))
            record.id = decode_id(&d);
        else if (str_is(m.key, "size"))
            record.size = decode_count(&d);
        else if (str_is(m.key, "at"))
            record.at = decode_unix_seconds(&d);
        else if (str_is(m.key, "pod"))
            named_uid = decode_text(&d);
    }

    bool is_complete = record.id && record.size && record.at && named_uid;
    if (decoder_end(&d) || version != RECORD_VERSION || !is_complete ||
        !text_equal(named_uid, pod_uid))
        return (struct eviction_record){0};
    return record;
}

char *blocked_record_format(uint64_t spec)
{
    return xasprintf("{\"v\":%d,\"spec\":\"%016" PRIx64 "\"}", RECORD_VERSION, spec);
}

uint64_t blocked_record_parse(const char *text, struct arena *arena)
{
    struct decoder d = decoder_begin(str_of(text), arena);
    uint64_t spec = 0;
    int32_t version = 0;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (str_is(m.key, "v"))
            version = decode_int32(&d);
        else if (str_is(m.key, "spec"))
            spec = decode_id(&d);
    }
    return decoder_end(&d) || version != RECORD_VERSION ? 0 : spec;
}

char *backfill_record_format(struct backfill_record record, const char *pod_uid)
{
    struct buf out = {0};

    buf_printf(&out, "{\"v\":%d,\"at\":%" PRId64 ",\"until\":%" PRId64 ",\"pod\":", RECORD_VERSION,
               record.at, record.until);
    buf_put_json_string(&out, str_of(pod_uid));
    buf_putc(&out, '}');
    return buf_take(&out);
}

struct backfill_record backfill_record_parse(const char *text, const char *pod_uid,
                                             struct arena *arena)
{
    struct decoder d = decoder_begin(str_of(text), arena);
    struct backfill_record record = {0};
    int32_t version = 0;
    bool is_own = false;

    for (struct scan_loop m = scan_object(&d.scan); scan_next(&m);) {
        if (str_is(m.key, "v"))
            version = decode_int32(&d);
        else if (str_is(m.key, "at"))
            record.at = decode_unix_seconds(&d);
        else if (str_is(m.key, "until"))
            record.until = decode_unix_seconds(&d);
        else if (str_is(m.key, "pod"))
            is_own = text_equal(decode_text(&d), pod_uid);
    }
    bool is_good = !decoder_end(&d) && version == RECORD_VERSION && is_own && record.at > 0 &&
                   record.until > record.at;

    return is_good ? record : (struct backfill_record){0};
}
