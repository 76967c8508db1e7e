/* world: a small cluster on a virtual clock, around the real scheduler.
 *
 * It plays the API server, the watches, the kubelets and kube-scheduler, each with delays of its
 * own, and checks the promises after every step. Everything follows from the seed. */
#pragma once

#include "pkg/base/arena.h"
#include "pkg/base/rng.h"
#include "pkg/base/vec.h"
#include "scheduler/scheduler.h"
#include "scheduler/testing/coverage.h"

enum {
    MOST_NODES = 160,
    MOST_PODS = 1024,
    MOST_GROUPS = 320,
    MOST_RESERVERS = 4,
    RACKS = 3,
    KUBE_SCHEDULER_SAMPLE = 100,
    NAME_SIZE = 16,
    NOWHERE = -1
};

#define COMPOSITE_KIND "Composite"
#define SECONDS(n) ((int64_t)(n)*1000)

struct world_node {
    char name[NAME_SIZE];
    int gpu, cpu, rack;
    bool exists, cordoned, ever_gone, ever_cordoned;
    bool repels_picky; /* for a reason that only kube-scheduler knows */
    bool has_disk;     /* a local volume, which one claim at a time can have */
};

struct world_group {
    char name[NAME_SIZE], uid[NAME_SIZE];
    int min, generation;
    enum disruption_mode mode;
    bool by_annotation, exists, shows_prospects;
    int64_t created_at;
    bool composite, in_one_rack, prefers_racks;
    struct world_group *parent;
    int lowest_min; /* that it has ever had */
    bool ever_gone;
    struct terms_info terms; /* stated by its object, or else by its pods */
    struct group_status status;
    char message[512], disruption[256];
    const char *priority_class;
    int64_t first_loss_at; /* when a member first ended other than by success */
    int status_writes;
    bool from_template; /* Muster makes its object, and deletes it */
    bool unreadable;    /* its object has a problem */
    bool wants_claim;   /* Muster makes a ResourceClaim for it, which no member names */
    bool has_claim;
};

enum disk {
    DISK_NONE,
    DISK_IN_RACK,     /* its claim is bound from the start */
    DISK_PROVISIONED, /* in the rack of the first node that kube-scheduler chooses */
    DISK_LOCAL,       /* a node's own */
};

/* What a test chooses about a pod. */
struct traits {
    int gpu, cpu, priority;
    int64_t grace_ms;
    int runtime, lasts; /* seconds, as declared and in truth; 0 for no end */
    bool never_preempts, immune, endless;
    bool recreated; /* a controller replaces it when it is evicted */
    bool guarded;   /* by the world's one budget */
    /* Towards the pods of its own group. */
    bool apart;   /* one on a node */
    bool leads;   /* it is one of those that others follow */
    bool follows; /* into a rack that has one of those */
    bool spreads; /* evenly over the racks */
    const char *role;
    enum disk disk;
    bool gated;          /* it is made with Muster's scheduling gate */
    int64_t withheld_ms; /* it is made with someone else's, which stays this long */
    bool picky;
    bool opaque;     /* Muster knows that it has a constraint which it cannot evaluate */
    bool stuck;      /* no node passes the built-in filters */
    bool foreign;    /* it names another scheduler */
    bool unbindable; /* the API server refuses its Binding */
};

static inline bool needs_company(struct traits traits)
{
    return traits.follows || traits.spreads;
}

/* A pod as the API server stores it. */
struct stored_pod {
    char name[NAME_SIZE];
    struct traits traits;
    struct world_group *group;
    int node, nominated;
    bool exists, terminating, unschedulable;
    bool behind_gate, withheld;
    enum pod_phase phase;
    int64_t created_at, started_at, finished_at, grace_ends_at;
    bool disrupted, drained; /* the second says that it was not by preemption */
    struct commit_record commit;
    struct eviction_record mark;
    struct backfill_record backfill;
    uint64_t blocked_spec;
};

struct stored_claim {
    bool exists, reserved;
    int node;         /* NOWHERE unless it is allocated */
    unsigned devices; /* a bit for each of that node's */
    unsigned version;
};

/* A pod's PersistentVolumeClaim. */
struct stored_disk {
    bool exists, bound;
    int node; /* for which a volume has been chosen, or NOWHERE */
};

struct held_room {
    int64_t since, moved_at;
    uint32_t node;
};

struct world_pod {
    struct stored_claim claim;
    struct stored_disk disk;
    struct stored_pod now;
    struct stored_pod seen; /* as the watch last showed it to the scheduler */
    int64_t gone_at;        /* when its kubelet will be done with it */
    int64_t changed_at;
    int64_t withheld_until, provisioned_at;
    bool unlisted;        /* the last list of pods lacks it */
    int64_t served_at;    /* when Muster first bound it, or preempted for it */
    int64_t placed_at;    /* since when it has had the room that it was last bound to */
    int64_t condemned_at; /* 0 unless Muster means to evict it */
    uint64_t last_commit; /* for which a Binding of it was sent */
    int64_t unsure_until; /* an unanswered Binding for that commit may land */
    bool evicted, undone, ever_succeeded;
    bool was_choosy; /* it was made picky or unbindable */
    bool must_go;    /* Muster has begun to delete its `all` group */

    /* kube-scheduler's side. */
    int64_t try_at; /* TIME_NEVER while it sleeps */
    int assumed;
    int64_t assumed_at;
    struct held_room held;
    int64_t last_in_way_at; /* with a hold on a node that another gang has reserved */
    uint64_t call;
    int64_t called_at;
    int min_since_call; /* the lowest that its group's minimum has been since then */
    bool call_sent;
    char refusal[512];
};

/* The others are numbered by their kinds. */
enum {
    WATCH_OF_COMPOSITES = KIND_GROUP + 1,
    WATCH_OF_CLAIMS,
    WATCH_OF_DISK_CLAIMS,
    WATCH_OF_VOLUMES,
    WATCH_COUNT
};

enum event_type {
    EVENT_NODE,
    EVENT_POD,
    EVENT_GROUP,
    EVENT_CLAIM,
    EVENT_GROUP_CLAIM,
    EVENT_DISK_CLAIM,
    EVENT_POD_VOLUME,
    EVENT_NODE_VOLUME,
    EVENT_LIST_BEGINS, /* the index is the watch's */
    EVENT_LIST_ENDS,
};

struct watch_event {
    enum event_type type;
    size_t index;
    union {
        struct world_node node;
        struct stored_pod pod;
        struct world_group group;
        struct stored_claim claim;
        struct stored_disk disk;
        bool available;
    };
    uint64_t serial;
    int64_t at;
};

struct api_request {
    enum action_kind kind;
    struct world_pod *pod;
    struct world_group *group, found;
    int node;
    struct commit_record commit;
    struct eviction_record mark;
    struct backfill_record backfill;
    uint64_t serial, ticket, blocked_spec;
    char uid[NAME_SIZE]; /* of the group */
    int64_t lands_at;    /* of a stray */
    bool served;
    enum write_result result;
};

/* A reservation, for as long as it has stayed the same. */
struct reserved_room {
    const struct world_group *group; /* NULL if there is none */
    int64_t since, latest_start;
    uint64_t serial;
    bool set_back;
    int gpu[MOST_NODES], cpu[MOST_NODES];
};

/* Room that was given to a group, or else to a lone pod, while others were still on it. */
struct cleared_room {
    const void *owner;
    int node;
    int64_t since;
};

struct begun_commit {
    uint64_t id;
    const struct world_group *starts; /* the highest group that was short without it */
};

/* What a world has besides the basics. One that is off draws no random number. */
struct extras {
    bool gates, disks, templates, group_claims, classes, bad_objects, opaque_pods, changing_budget;
    bool relists, slow_api, late_writes, crashes, clean_stops, flaky_api, sudden_pauses;
    bool untimely_losses;   /* members fail just as a request about their gang is served */
    bool eviction_line;     /* marks and deletions can be withdrawn until they are served */
    bool rising_priorities; /* later work preempts earlier work */
};

struct world {
    struct rng rng;
    uint64_t seed;
    int64_t now, due;
    struct scheduler *scheduler;    /* NULL while Muster is down */
    struct scheduler_config config; /* for its next start */
    enum eviction_mode eviction_mode;
    int budget; /* what it allows; the watch shows a change only when faults end */
    int64_t budget_changed_at;
    bool active, winding_down;
    struct extras with;
    bool crash_prone;   /* Muster may die after any step or action, and then restarts by itself */
    int64_t restart_at; /* 0 unless it is about to */
    int64_t api_hangs_until;
    int64_t deletes_fail_until;
    int fault_percent;         /* of API requests */
    bool stalled[WATCH_COUNT]; /* these watches deliver nothing */
    bool kube_scheduler_down, claim_controller_down;
    bool by_claims;        /* its GPUs are devices; set this before adding anything */
    bool gpus_are_ignored; /* by kube-scheduler */
    bool is_at_rest;       /* nothing but room keeps a pod from starting */
    bool traced;

    struct world_node nodes[MOST_NODES];
    struct world_pod pods[MOST_PODS];
    struct world_group groups[MOST_GROUPS];
    size_t n_nodes, n_pods, n_groups;
    VEC(struct watch_event) events;
    VEC(struct api_request) requests;
    VEC(struct api_request) strays; /* their callers have given up, and they will yet land */
    uint64_t n_requests, n_events, newest_delivered;
    uint64_t n_calls;
    size_t sample_start;
    struct reserved_room reserved[MOST_RESERVERS];
    VEC(struct cleared_room) cleared;
    VEC(struct begun_commit) commits; /* in trees */

    struct coverage coverage;
    int notices[NOTICE_COUNT];
    int bindings, wakes, evictions, refusals, releases;
};

#define EACH_POD(item, w)                                                                          \
    for (struct world_pod *item = (w)->pods; item < (w)->pods + (w)->n_pods; item++)

/* Every name is a letter and an index. */
static inline int index_in(const char *name)
{
    return name ? (int)strtol(name + 1, NULL, 10) : NOWHERE;
}

static inline int pick(struct world *w, int low, int high)
{
    return rng_between(&w->rng, low, high);
}

static inline bool chance(struct world *w, int percent)
{
    return rng_percent(&w->rng, percent);
}

/* With Muster running. */
struct world *world_new(uint64_t seed);
void world_free(struct world *w);
/* cmocka fixtures. The state is a `struct world *`. */
int world_set_up(void **state);
int world_tear_down(void **state);
#define WORLD_TEST(test) cmocka_unit_test_setup_teardown(test, world_set_up, world_tear_down)

/* One thing happens, or time passes until something can, but not beyond `limit`. */
void world_step(struct world *w, int64_t limit);
void world_run(struct world *w, int64_t duration_ms);
/* Prints a line if `traced` is set. */
void world_trace(const struct world *w, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Fails the test, naming the seed. */
void world_expect(const struct world *w, bool holds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* What users and controllers do. See api.c. */
void add_nodes(struct world *w, int count, int gpu, int cpu);
void node_changed(struct world *w, int node);
struct world_group *add_group(struct world *w, int min, enum disruption_mode mode,
                              bool by_annotation);
/* As `like` says, from `min` to `parent`. */
struct world_group *add_group_like(struct world *w, struct world_group like);
/* The group with which its members are evicted. */
const struct world_group *fate_of(const struct world_group *group);
/* `group` may be NULL. */
bool is_within(const struct world_group *group, const struct world_group *top);
/* The object of it or an ancestor has been missing at some time. */
bool was_ever_adrift(const struct world_group *group);
void group_changed(struct world *w, struct world_group *group);
struct world_pod *add_pod(struct world *w, struct world_group *group, struct traits traits,
                          int node);
void add_members(struct world *w, struct world_group *group, int count, struct traits traits);
struct world_group *add_gang(struct world *w, int size, struct traits traits);
void pod_changed(struct world *w, struct world_pod *pod);
void end_pod(struct world *w, struct world_pod *pod, enum pod_phase phase);
void delete_pod(struct world *w, struct world_pod *pod);
bool exists_with_ancestors(const struct world_group *group);
const struct world_group *root_of(const struct world_group *group);
bool is_running(const struct stored_pod *pod);
bool is_pending(const struct stored_pod *pod);
int running_in(const struct world *w, const struct world_group *group);
/* How many more such pods the node has room for, with or without those that kube-scheduler has
 * assumed. */
int room_on(const struct world *w, int node, struct traits traits, bool with_assumed);
/* The same for one pod, which may have its devices already. */
bool has_room_on(const struct world *w, int node, const struct world_pod *pod, bool with_assumed);
void serve_request(struct world *w, struct api_request *request);
bool land_stray(struct world *w, int64_t *next);
bool run_kubelets(struct world *w, int64_t *next);

/* The daemon around the scheduler. See daemon.c. */
void start_muster(struct world *w);
void restart_muster(struct world *w);
void set_eviction_mode(struct world *w, enum eviction_mode mode);
void kill_muster(struct world *w);
void set_contact(struct world *w, bool contact);
struct scheduler *enter_muster(struct world *w);
void run_muster(struct world *w);
struct scheduler *list_into_new_scheduler(struct world *w);
/* As on SIGTERM. */
void stop_muster(struct world *w);
/* Kills it if the world is crash prone and the odds, in thousandths, say so. */
bool may_crash(struct world *w, int odds);
/* For a request that is about to be served. False if it has been withdrawn instead. */
bool leave_line(struct world *w, const struct api_request *request);
bool advance_request(struct world *w, int64_t *next);
/* Nothing is evicted, whatever the answer. */
void call_preempt(struct world *w, const struct world_pod *pod);
const char *call_filter(struct world *w, const struct world_pod *pod, const struct str *nodes,
                        size_t n_nodes, bool *allowed);

/* See watches.c. */
int watch_count(const struct world *w);
void post_event(struct world *w, struct watch_event event);
bool deliver_event(struct world *w);
bool has_events(const struct world *w, int watch);
/* The watch loses what it has not delivered, and lists its objects again, one step for each. */
void break_watch(struct world *w, int watch);
/* At once. */
void list_everything(const struct world *w, struct scheduler *s);
void show_budget(const struct world *w, struct scheduler *s);

/* See describe.c. The results point into `arena` and at `entry`. */
extern const char *const rack_names[RACKS];
struct pod_info describe_pod(const struct world *w, const struct stored_pod *pod,
                             struct arena *arena);
struct group_info describe_group(const struct world_group *group, struct claim_entry *entry);
void show_node(const struct world *w, struct scheduler *s, const struct world_node *node);

/* See claims.c. Unless the world is `by_claims`, no pod has a claim. */
void make_claim(struct world *w, struct world_pod *pod);
/* Allocates it first, if need be. */
void reserve_claim(struct world *w, struct world_pod *pod, int node);
void unreserve_claim(struct world *w, struct world_pod *pod);
unsigned devices_in_use(const struct world *w, int node);
bool run_claim_controller(struct world *w);
enum write_result serve_release(struct world *w, const struct api_request *request);
void show_devices(const struct world *w, struct scheduler *s);
void show_claim(const struct world *w, struct scheduler *s, const struct world_pod *pod,
                const struct stored_claim *claim);
void check_no_claim_is_stranded(const struct world *w);

/* See disks.c. A pod with a disk has a claim of its own, which is named like it. */
void make_disk_claim(struct world *w, struct world_pod *pod);
bool disk_reaches(const struct world *w, const struct world_pod *pod, int node);
bool local_disk_is_free(const struct world *w, int node);
void choose_disk(struct world *w, struct world_pod *pod, int node);
bool run_provisioner(struct world *w, int64_t *next);
void show_storage_classes(struct scheduler *s);
void show_disk_event(const struct world *w, struct scheduler *s, const struct watch_event *event);

/* See made_objects.c. */
enum write_result serve_making(struct world *w, const struct api_request *request);
void set_group_exists(struct world *w, struct world_group *group, bool exists);
void show_group_claim(struct scheduler *s, const struct world_group *group);

/* See kube_scheduler.c. */
bool passes_but_for_room(const struct world *w, const struct world_pod *pod, int node);
bool run_kube_scheduler(struct world *w, int64_t *next);
void kill_kube_scheduler(struct world *w);
void wake_all_pods(struct world *w);
void finish_call(struct world *w, struct world_pod *pod, const char *error);

/* See promises.c. */
/* Its bound members, or its whole children, make up its minimum. */
bool is_whole(const struct world *w, const struct world_group *group);
/* It runs, as the scheduler knows, and nothing has ever put that in doubt. */
bool stays(const struct world *w, const struct world_pod *pod);
void check_action(struct world *w, const struct action *action, const struct world_pod *pod);
void check_step(const struct world *w);
/* Only when every event has been delivered and every request answered. */
void check_against_rebuild(struct world *w);
size_t count_holds(const struct world *w);

/* See queue_promises.c. */
void check_reservations(struct world *w);
/* A plan that is made again at once, on the same nodes, has its room from then on. */
void note_displacement(struct world *w, const struct world_pod *displaced);
void check_reserved_room(const struct world *w, const struct action *binding,
                         const struct world_pod *pod);
/* It is past the end of its backfill, or is evicted with a pod that is. */
bool goes_with_an_overrun(const struct world *w, const struct world_pod *pod);

/* See eviction_promises.c. */
void check_deletion(struct world *w, const struct action *action, const struct world_pod *pod);
void check_preemption(const struct world *w, const struct action *notice);
void check_stock_victim(const struct world *w, const struct world_pod *pod,
                        const struct world_pod *victim);
void check_no_group_is_half_evicted(const struct world *w);

/* See liveness.c. */
/* At any time. It judges only in a lull, when Muster knows all and has nothing under way. */
void check_no_start_is_late(struct world *w);
/* Only when the faults have ended, and all has come to rest. */
void check_all_that_can_start_has(struct world *w);
