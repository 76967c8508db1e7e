/* Claims that wait for their first consumer, as kube-scheduler has been seen to treat them. */
#include "pkg/base/testing/test.h"
#include "scheduler/model/match.h"
#include "scheduler/model/volumes.h"
#include "scheduler/place/rules.h"
#include "scheduler/testing/fleet.h"

struct only_node {
    struct requirement requirement;
    struct selector term;
};

static struct node_choice only(const struct node *node, struct only_node *storage)
{
    storage->requirement = (struct requirement){true, NULL, MATCH_IN, &node->name, 1};
    storage->term = (struct selector){&storage->requirement, 1};
    return (struct node_choice){&storage->term, 1};
}

/* With `provisioned_on`, the class makes volumes there. */
static void add_claim(struct fleet *f, const struct node *provisioned_on)
{
    struct storage_class_info class = {"class", .waits_for_consumer = true};
    struct only_node storage;

    if (provisioned_on) {
        class.provisioner = "driver";
        class.allowed = only(provisioned_on, &storage);
    }
    catalog_put_storage_class(&f->cluster.catalog, &class);
    catalog_put_claim(&f->cluster.catalog,
                      &(struct claim_info){"ns", "claim", .need = {.storage_class = "class"}});
}

static void add_volume(struct fleet *f, const char *name, const struct node *on, bool by_labels)
{
    struct only_node storage;
    struct node_choice reach = only(on, &storage);

    catalog_put_volume(
        &f->cluster.catalog,
        &(struct volume_info){
            name, {.storage_class = "class"}, true, &reach, 1, .n_by_labels = by_labels});
}

/* A bit for each node that takes a pod which mounts the claim that many times. */
static unsigned feasible(struct fleet *f, size_t mounts)
{
    static const struct claim_ref refs[] = {{.name = "claim"}, {.name = "claim"}};
    struct rules rules = {.cluster = &f->cluster};
    struct shape_info info = {0};
    struct stance stance;
    unsigned nodes = 0;

    volumes_resolve(&f->cluster.catalog,
                    &(struct pod_info){.namespace = "ns", .claims = refs, .n_claims = mounts},
                    &rules.storage, &info);
    struct demand demand = {fleet_shape_of(f, info), .stances = &stance};

    const struct shape *shape = demand.shape;

    rules_adopt(&rules, &(struct applicants){.shapes = {.items = &shape, .len = 1}});
    demand.n_stances = rules_take_stances(&rules, demand.shape, NULL, &stance);
    VEC_EACH (node, &f->cluster.nodes) {
        bool allowed = !rules_object(&rules, &demand, *node);

        assert_int_equal(rules_room(&rules, &demand, *node) > 0, allowed);
        nodes |= (unsigned)(allowed && match_node(*node, demand.shape) == MATCH_OPEN)
                 << (*node)->id;
    }
    rules_release(&rules);
    return nodes;
}

static void a_volume_that_exists_will_do_where_none_would_be_made(void **state)
{
    struct fleet *f = *state;
    struct node *nodes[] = {fleet_node(f, 0, 1), fleet_node(f, 0, 1), fleet_node(f, 0, 1)};

    add_claim(f, nodes[0]);
    assert_int_equal(feasible(f, 1), 1);
    add_volume(f, "spare", nodes[1], false);
    add_volume(f, "spare", nodes[2], false);
    assert_int_equal(feasible(f, 1), 1 | 4);
    catalog_remove(&f->cluster.catalog, KIND_VOLUME, NULL, "spare");
    assert_false(catalog_has_spares(&f->cluster.catalog, "class"));
    assert_int_equal(feasible(f, 1), 1);
}

static void the_zone_labels_of_an_available_volume_do_not_count(void **state)
{
    struct fleet *f = *state;

    fleet_node(f, 0, 1);
    add_claim(f, NULL);
    add_volume(f, "zoned", fleet_node(f, 0, 1), true);
    assert_int_equal(feasible(f, 1), 1 | 2);
}

static void a_claim_that_is_mounted_twice_needs_two_volumes(void **state)
{
    struct fleet *f = *state;
    struct node *node = fleet_node(f, 0, 1);

    add_claim(f, NULL);
    add_volume(f, "first", node, false);
    assert_int_equal(feasible(f, 1), 1);
    assert_int_equal(feasible(f, 2), 0);
    add_volume(f, "second", node, false);
    assert_int_equal(feasible(f, 2), 1);
}

static void claims_that_differ_in_access_mode_are_not_counted_exactly(void **state)
{
    static const struct claim_ref refs[] = {{.name = "claim"}, {.name = "other"}};
    struct fleet *f = *state;

    add_claim(f, NULL);
    for (uint32_t modes = 0; modes <= VOLUME_READ_WRITE_ONCE; modes++) {
        struct rules rules = {.cluster = &f->cluster};
        struct shape_info info = {0};

        catalog_put_claim(&f->cluster.catalog,
                          &(struct claim_info){"ns", "other", .need = {"class", 1, modes}});
        volumes_resolve(&f->cluster.catalog,
                        &(struct pod_info){.namespace = "ns", .claims = refs, .n_claims = 2},
                        &rules.storage, &info);
        const struct shape *shape = fleet_shape_of(f, info);

        rules_adopt(&rules, &(struct applicants){.shapes = {.items = &shape, .len = 1}});
        assert_int_equal(info.unmodelled_claim != NULL, modes != 0);
        assert_int_equal(rules.inexact != NULL, modes != 0);
        rules_release(&rules);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLEET_TEST(a_volume_that_exists_will_do_where_none_would_be_made),
        FLEET_TEST(the_zone_labels_of_an_available_volume_do_not_count),
        FLEET_TEST(a_claim_that_is_mounted_twice_needs_two_volumes),
        FLEET_TEST(claims_that_differ_in_access_mode_are_not_counted_exactly),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
