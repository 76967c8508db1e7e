#include "pkg/cel/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "pkg/base/alloc.h"
#include "pkg/cel/functions.h"
#include "pkg/cel/pattern_syntax.h"

enum {
    LONGEST_SUBJECT = 1024,
    MOST_COMPILED_BYTES = 256 * 1024, /* for all the patterns of one store */
    MOST_HEAP_KIB = 1024,
    MOVES_PER_STEP = 4,
    MATCH_STEPS = 10,
};

struct cel_pattern {
    pcre2_code *code;
    size_t text_len;
    struct cel_pattern *older;
};

/* One subject being searched. */
struct search {
    struct cel_run *run;
    const struct cel_pattern *pattern;
    struct str subject;
    size_t moves;
    size_t start, end; /* of the latest match */
};

/* PCRE2 allocates through these, and so cannot fail for lack of memory. */
static void *allocate(size_t size, void *unused)
{
    (void)unused;
    return xmalloc(size);
}

static void release(void *memory, void *unused)
{
    (void)unused;
    free(memory);
}

static pcre2_code *compile(struct str text, int *error_code)
{
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = pcre2_compile_context_create(memory);
    uint32_t options = PCRE2_DOLLAR_ENDONLY | PCRE2_NO_AUTO_CAPTURE | PCRE2_AUTO_CALLOUT;
    size_t offset = 0;

    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)(text.len ? text.ptr : ""), text.len, options,
                                     error_code, &offset, context);
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    return code;
}

const struct cel_pattern *cel_pattern_compile(struct cel_store *store, struct str text,
                                              struct error *err)
{
    bool full = store->pattern_bytes > MOST_COMPILED_BYTES;
    const char *objection = full ? "too many large patterns" : cel_pattern_objection(text);
    int error_code = 0;
    size_t bytes = 0;
    pcre2_code *code = objection ? NULL : compile(text, &error_code);

    if (!code) {
        char message[128];

        if (!objection)
            pcre2_get_error_message(error_code, (PCRE2_UCHAR *)message, sizeof message);
        error_set(err, "a pattern is not supported (%s): %.*s", objection ? objection : message,
                  STR_ARG(text));
        return NULL;
    }

    struct cel_pattern *pattern = arena_array(&store->arena, 1, sizeof *pattern);
    *pattern = (struct cel_pattern){code, text.len, store->patterns};
    store->patterns = pattern;
    pcre2_pattern_info(code, PCRE2_INFO_SIZE, &bytes);
    store->pattern_bytes += bytes;
    return pattern;
}

struct cel_value cel_pattern_value(struct cel_run *run, struct str text)
{
    struct error ignored;
    size_t bytes_before = run->store.pattern_bytes;

    if (!cel_spend(run, MATCH_STEPS + text.len))
        return cel_stopped(run);

    const struct cel_pattern *pattern = cel_pattern_compile(&run->store, text, &ignored);
    if (!pattern)
        return cel_unknown_about("a pattern is not supported", text);
    cel_spend(run, (run->store.pattern_bytes - bytes_before) / CEL_BYTES_PER_STEP);
    return (struct cel_value){VALUE_PATTERN, .pattern = pattern};
}

void cel_patterns_release(struct cel_store *store)
{
    for (; store->patterns; store->patterns = store->patterns->older)
        pcre2_code_free(store->patterns->code);
}

/* PCRE2's own match limit starts afresh at each position, and does not say how much was used. */
static int pay_for_move(pcre2_callout_block *block, void *data)
{
    struct search *s = data;

    (void)block;
    if (++s->moves % MOVES_PER_STEP == 0 && !cel_spend(s->run, 1 + s->subject.len / 128))
        return PCRE2_ERROR_CALLOUT;
    return 0;
}

/* False also if that abandons the run. */
static bool find_from(struct search *s, size_t from)
{
    if (!cel_spend(s->run, MATCH_STEPS))
        return false;

    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_match_context *context = pcre2_match_context_create(memory);
    pcre2_match_data *match = pcre2_match_data_create(1, memory);

    pcre2_set_callout(context, pay_for_move, s);
    pcre2_set_heap_limit(context, MOST_HEAP_KIB);
    int outcome = pcre2_match(s->pattern->code, (PCRE2_SPTR)(s->subject.len ? s->subject.ptr : ""),
                              s->subject.len, from, 0, match, context);
    if (outcome >= 0) {
        s->start = pcre2_get_ovector_pointer(match)[0];
        s->end = pcre2_get_ovector_pointer(match)[1];
    } else if (outcome != PCRE2_ERROR_NOMATCH) {
        cel_abandon(s->run, "a pattern costs too much to match");
    }
    pcre2_match_data_free(match);
    pcre2_match_context_free(context);
    pcre2_general_context_free(memory);
    return outcome >= 0;
}

/* The first `most` matches, as a list. */
static struct cel_value find_matches(struct cel_run *run, const struct cel_value *args, size_t most)
{
    struct search s = {run, args[1].pattern, .subject = args[0].string};
    size_t len = 0, previous_end = SIZE_MAX;

    /* Kubernetes prices a match by the product of the lengths. */
    cel_spend(run, s.subject.len * s.pattern->text_len / CEL_BYTES_PER_STEP / CEL_BYTES_PER_STEP);
    if (s.subject.len > LONGEST_SUBJECT)
        return cel_abandon(run, "a pattern is matched against too long a string");
    /* The engines differ on whether a vertical tab is a space, and on case beyond ASCII. */
    for (size_t i = 0; i < s.subject.len; i++) {
        if (s.subject.ptr[i] == '\v' || (s.subject.ptr[i] & 0x80))
            return cel_unknown("a pattern is matched against more than plain ASCII");
    }

    struct cel_value *found = cel_allocate(run, MIN(most, s.subject.len + 1), sizeof *found);
    for (size_t from = 0; len < most && from <= s.subject.len && find_from(&s, from);) {
        /* Go drops an empty match that touches the one before. */
        if (s.end != previous_end)
            found[len++] = cel_string(cel_slice(s.subject, s.start, s.end));
        previous_end = s.end;
        from = s.end + (s.start == s.end);
    }
    return run->abandoned ? cel_stopped(run) : cel_list(found, len, false);
}

static struct cel_value matches(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value found = find_matches(run, args, 1);

    return cel_is_fault(found) ? found : cel_bool(found.list.len > 0);
}

static struct cel_value find(struct cel_run *run, const struct cel_value *args)
{
    struct cel_value found = find_matches(run, args, 1);

    if (cel_is_fault(found))
        return found;
    return found.list.len > 0 ? found.list.items[0] : cel_string(STR(""));
}

static struct cel_value find_all(struct cel_run *run, const struct cel_value *args)
{
    return find_matches(run, args, cel_limit(args[2]));
}

const struct cel_function cel_pattern_functions[] = {
    {"matches", CALL_EITHER, "sp", matches},
    {"find", CALL_METHOD, "sp", find},
    {"findAll", CALL_METHOD, "sp", find_all},
    {"findAll", CALL_METHOD, "spi", find_all},
    {0},
};
