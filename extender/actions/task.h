/* task: one action under way, as a chain of requests under one deadline. Private to actions/.
 * Each step either sends the next request or finishes the task, which frees it. */
#pragma once

#include <jansson.h>

#include "extender/actions/executor.h"
#include "extender/collections.h"
#include "extender/dialect/template_link.h"

struct task;

/* `reply->error` names the missing permission, if that is the cause. */
typedef void task_step_fn(struct task *task, const struct kube_result *reply);

struct task {
    struct executor *executor;
    struct action action; /* its strings are in `arena` */
    struct arena arena;
    int64_t deadline_ms;
    uint64_t term; /* no step may write in a later one */
    void (*first_step)(struct task *task);
    struct task *behind; /* in the line of evictions */
    task_step_fn *next;
    const char *permission; /* that the request under way needs */
    struct watch_lag *echo; /* of the watch that must show what that request changes, or NULL */

    struct kube_result binding; /* ACTION_BIND: how the Binding was answered, without the body */
    bool has_reread;            /* ACTION_WRITE_STATUS */
    uint64_t lists_before;      /* ACTION_READ_BUDGETS: how many the watch had begun */
    struct template_link link;  /* ACTION_MAKE_GROUP */
    json_t *groups;             /* the same: those that are left to create */
};

/* A request to the action's own pod, group or claim, unless `collection` is set. */
struct task_request {
    const char *method;
    const char *subresource;             /* optional */
    const struct collection *collection; /* optional: its part in the same namespace */
    const char *name;                    /* optional: one object in that part */
    const char *content_type;            /* optional */
    json_t *body;                        /* optional; released */
    int64_t spare_ms;                    /* of the task's time, kept for the steps that follow */
};

struct task *task_new(struct executor *executor, const struct action *action);
void task_send(struct task *task, struct task_request request, task_step_fn *next);
/* Logs a failure and tells the scheduler. */
void task_finish(struct task *task, enum write_result result, const char *detail);
/* The same for an ACTION_READ_GROUP that succeeded. */
void task_finish_read(struct task *task, struct group_info *found);
/* The same for an action of an eviction that stayed in line. With no `failure`, it was unwanted. */
void task_finish_unsent(struct task *task, const char *failure);
/* A last step, which finishes with result_of(reply). */
void task_finish_by_reply(struct task *task, const struct kube_result *reply);

/* What a reply says of a request that was conditional on its object's UID. */
enum write_result result_of(const struct kube_result *reply);
/* Whether the action is about its group's object rather than about a pod. */
bool action_targets_group(const struct action *action);
/* The feed that has that object. */
size_t action_feed(const struct action *action);
/* The version of that feed's collection that is in use. */
const struct collection *task_collection(const struct task *task);

/* Takes the task's first step, now or in its turn. */
void eviction_line_join(struct task *task);
void eviction_line_end_turn(struct executor *executor);

/* The first steps. */
void start_bind(struct task *task);
void start_wake(struct task *task);
void start_lift_gate(struct task *task);
void start_amend(struct task *task);
void start_evict(struct task *task);
void start_mark(struct task *task);
void start_delete(struct task *task);
void start_block(struct task *task);
void start_check_pod(struct task *task);
void start_read_budgets(struct task *task);
void start_read_group(struct task *task);
void start_write_status(struct task *task);
void start_make_group(struct task *task);
void start_delete_group(struct task *task);
void start_make_claims(struct task *task);
void start_release_claim(struct task *task);
void give_notice(struct executor *executor, const struct action *action);
