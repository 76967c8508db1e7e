#include "extender/dialect/volcano_job.h"

#include <stdint.h>

#include "pkg/base/alloc.h"
#include "pkg/json/build.h"
#include "pkg/json/path.h"

static bool is_volcano_job(const json_t *object)
{
    return text_equal(json_text_at(object, "kind"), "Job") &&
           str_starts_with(str_of(json_text_at(object, "apiVersion")), "batch.volcano.sh/");
}

void volcano_job_inherit(const json_t *job, json_t *spec)
{
    static const char *const keys[] = {"schedulerName", "priorityClassName"};

    if (!is_volcano_job(job))
        return;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_is_empty(json_text_at(spec, keys[i])))
            json_object_set(spec, keys[i], json_at(json_at(job, "spec"), keys[i]));
    if (text_is_empty(json_text_at(spec, "schedulerName")))
        json_object_set_new(spec, "schedulerName", build_text("volcano"));
}

static const char *task_name(const json_t *task, size_t index, struct arena *arena)
{
    const char *name = json_text_at(task, "name");

    return text_is_empty(name) ? arena_printf(arena, "default%zu", index) : name;
}

bool volcano_job_find_task(const json_t *job, const json_t *template, struct arena *arena,
                           struct volcano_task *task)
{
    const json_t *tasks = is_volcano_job(job) ? json_at(job, "spec.tasks") : NULL;

    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *stated = json_array_get(tasks, i);

        if (json_at(stated, "template") == template) {
            *task = (struct volcano_task){task_name(stated, i, arena),
                                          json_array_size(json_at(stated, "dependsOn.name")) > 0};
            return true;
        }
    }
    return false;
}

/* Leaves `*count` alone if the key is absent. */
static bool read_count(const json_t *object, const char *key, json_int_t *count, struct error *err)
{
    const json_t *value = json_at(object, key);
    double number = json_number_value(value);

    if (!value)
        return true;
    if (!json_is_number(value) || number < 0 || number > INT32_MAX || number != (int32_t)number)
        return error_set(err, "%s must be a whole number from 0 up, without quotes", key);
    *count = (json_int_t)number;
    return true;
}

json_t *volcano_job_group_spec(const json_t *job, struct arena *arena, struct error *err)
{
    static const char *const copied[] = {"queue", "priorityClassName", "networkTopology"};
    const json_t *spec = json_at(job, "spec"), *tasks = json_at(spec, "tasks");
    json_t *minimums = json_object();
    json_int_t stated = 0, sum = 0;
    bool ok = read_count(spec, "minAvailable", &stated, err);

    for (size_t i = 0; ok && i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        json_int_t minimum = 1;

        ok = read_count(task, "replicas", &minimum, err) &&
             read_count(task, "minAvailable", &minimum, err);
        json_object_set_new(minimums, task_name(task, i, arena), json_integer(minimum));
        sum += minimum;
    }
    if (!ok) {
        json_decref(minimums);
        return NULL;
    }
    json_t *group = build_json("{sI so}", "minMember", stated ? stated : MIN(sum, INT32_MAX),
                               "minTaskMember", minimums);

    for (size_t i = 0; i < COUNT_OF(copied); i++)
        json_object_set(group, copied[i], json_at(spec, copied[i]));
    return group;
}
