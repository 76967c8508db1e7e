#include "scheduler/model/cluster.h"

#include "scheduler/devices/claims.h"
#include "scheduler/model/domains.h"

static struct str node_key(const void *item)
{
    return str_of(((const struct node *)item)->name);
}

static struct str pod_key(const void *item)
{
    return str_of(((const struct pod *)item)->uid);
}

void cluster_init(struct cluster *c, uint64_t seed)
{
    *c = (struct cluster){
        .strings = interner_make(seed),
        .nodes_by_name = map_make(node_key, seed),
        .pods = map_make(pod_key, seed),
        .openings = 1,
        .lasting_changes = 1,
    };
    shape_table_init(&c->shapes, &c->strings, seed);
    catalog_init(&c->catalog, seed);
    inventory_init(&c->inventory, &c->strings, seed);
    list_init(&c->surveys);
    list_init(&c->loans);
}

void cluster_release(struct cluster *c)
{
    VEC(struct pod *) pods = {0};

    MAP_EACH (pod, &c->pods, struct pod)
        VEC_PUSH(&pods, pod);
    VEC_EACH (pod, &pods)
        cluster_remove_pod(c, *pod);
    VEC_RELEASE(&pods);
    inventory_release(c);
    VEC_EACH (node, &c->nodes) {
        if (*node) {
            cluster_close_node(c, *node);
            cluster_collect_node(c, *node);
        }
    }
    VEC_RELEASE(&c->nodes);
    VEC_RELEASE(&c->free_ids);
    VEC_RELEASE(&c->tiers);
    map_release(&c->nodes_by_name);
    map_release(&c->pods);
    domains_forget(c);
    catalog_release(&c->catalog);
    shape_table_release(&c->shapes);
    interner_release(&c->strings);
}

void cluster_log_change(struct cluster *c, const struct node *node)
{
    c->changes[c->version++ % CHANGE_LOG_LENGTH] = node->id;
}

struct node *cluster_find_node(const struct cluster *c, struct str name)
{
    struct node *node = map_get(&c->nodes_by_name, name);

    return node && node->present ? node : NULL;
}

struct node *cluster_need_node(struct cluster *c, const char *name)
{
    struct node *node = map_get(&c->nodes_by_name, str_of(name));

    if (node)
        return node;
    node = xcalloc(1, sizeof *node);
    node->name = intern(&c->strings, name);
    list_init(&node->pods);
    list_init(&node->holds);
    if (c->free_ids.len) {
        node->id = c->free_ids.items[--c->free_ids.len];
        c->nodes.items[node->id] = node;
    } else {
        node->id = (uint32_t)c->nodes.len;
        VEC_PUSH(&c->nodes, node);
    }
    map_add(&c->nodes_by_name, node);
    return node;
}

static bool declares_features(const struct node *node)
{
    return node->present && node->features.len > 0;
}

static void note_node_change(struct cluster *c, struct node *node, bool declared)
{
    c->n_declaring = c->n_declaring + declares_features(node) - declared;
    c->lasting_changes++;
    domains_forget(c);
    pools_follow_node(c, node);
    cluster_log_change(c, node);
    node->checks_features = c->n_declaring > 0;
    if (declared == declares_features(node) || c->n_declaring > 1)
        return;
    VEC_EACH (other, &c->nodes) {
        if (*other && (*other)->checks_features != node->checks_features) {
            (*other)->checks_features = node->checks_features;
            cluster_log_change(c, *other);
        }
    }
}

struct node *cluster_put_node(struct cluster *c, const struct node_info *info)
{
    struct node *node = cluster_need_node(c, info->name);
    bool declared = declares_features(node);

    node->listed = true;
    if (!node_update(node, &c->strings, info) && node->present)
        return NULL;
    c->n_present += !node->present;
    node->present = true;
    c->openings++;
    note_node_change(c, node, declared);
    return node;
}

void cluster_close_node(struct cluster *c, struct node *node)
{
    bool declared = declares_features(node);

    c->n_present -= node->present;
    node->present = false;
    /* Its domain may no longer count for spreading, nor its features for the other nodes. */
    c->openings++;
    note_node_change(c, node, declared);
}

void cluster_collect_node(struct cluster *c, struct node *node)
{
    if (node->present || !list_is_empty(&node->pods) || !list_is_empty(&node->holds))
        return;
    map_remove(&c->nodes_by_name, node);
    c->nodes.items[node->id] = NULL;
    VEC_PUSH(&c->free_ids, node->id);
    node_release(node, &c->strings);
    intern_drop(&c->strings, node->name);
    free(node);
}

void cluster_charge(struct cluster *c, struct node *node, const struct shape *shape, int count)
{
    node_charge(node, &c->strings, shape, count);
    shape->plain->n_charged += (size_t)count;
    cluster_log_change(c, node);
}

void cluster_try_charge(struct cluster *c, struct node *node, const struct shape *shape, int count)
{
    node_charge(node, &c->strings, shape, count);
    cluster_log_change(c, node);
    c->trials++;
}
