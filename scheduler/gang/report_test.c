#include "scheduler/gang/report.h"

#include "pkg/base/testing/test.h"
#include "scheduler/testing/stage.h"
#include "scheduler/testing/succeed.h"

enum { GANGS = MOST_STATUS_WRITES + 3, LONG_ENOUGH_MS = 60 * 1000 };

/* Lets reports fall due, and answers everything but status writes. Returns how many of those went
 * out. */
static size_t pass_time(struct stage *t)
{
    size_t writes = 0;

    for (int i = 0; i < 3; i++) {
        t->now += LONG_ENOUGH_MS;
        scheduler_set_time(t->s, t->now, t->now / 1000);
        scheduler_run(t->s);
        for (const struct action *action; (action = scheduler_next_action(t->s));) {
            if (action->kind == ACTION_WRITE_STATUS)
                writes++;
            else
                succeed(t->s, action);
        }
    }
    return writes;
}

/* Gangs that wait, of which the last three are in line. */
static void add_backlog(struct stage *t, struct gang *gangs[GANGS])
{
    for (size_t i = 0; i < GANGS; i++)
        gangs[i] =
            stage_gang(t, stage_add_gang(t, (struct group_info){0}, 1, stage_pod(t, 8, NULL)));
    assert_int_equal(pass_time(t), MOST_STATUS_WRITES);
    for (size_t i = 0; i < GANGS; i++)
        assert_int_equal(gangs[i]->report.writing, i < MOST_STATUS_WRITES);
}

static void end_write(struct stage *t, const struct gang *gang, enum write_result result)
{
    struct object_ref group = gang_ref(gang);

    scheduler_status_written(t->s, &group, result);
}

static void add_member(struct stage *t, const struct gang *gang)
{
    struct pod_info pod = stage_pod(t, 8, NULL);

    pod.group = gang->name;
    stage_add_pod(t, pod);
}

static void a_write_that_keeps_failing_goes_to_the_back_of_the_line(void **state)
{
    struct stage *t = *state;
    struct gang *gangs[GANGS];

    add_backlog(t, gangs);
    for (size_t last = 0, next = MOST_STATUS_WRITES; next <= GANGS; last = next++) {
        end_write(t, gangs[last], WRITE_REFUSED);
        assert_int_equal(pass_time(t), 1);
        assert_true(gangs[next % GANGS]->report.writing);
    }
}

static void a_gang_that_changes_keeps_its_place_and_tells_the_latest(void **state)
{
    struct stage *t = *state;
    struct gang *gangs[GANGS];

    add_backlog(t, gangs);
    add_member(t, gangs[MOST_STATUS_WRITES]);
    end_write(t, gangs[0], WRITE_DONE);
    assert_int_equal(pass_time(t), 1);
    assert_int_equal(gangs[MOST_STATUS_WRITES]->report.told.members, 2);
}

static void a_gang_that_has_gone_passes_its_turn_on(void **state)
{
    struct stage *t = *state;
    struct gang *gangs[GANGS];

    add_backlog(t, gangs);
    struct object_ref gone = gang_ref(gangs[MOST_STATUS_WRITES]);

    EACH_MEMBER (m, gangs[MOST_STATUS_WRITES])
        scheduler_remove_pod(t->s, m->pod->uid);
    scheduler_remove_group(t->s, &gone);
    end_write(t, gangs[0], WRITE_DONE);
    assert_int_equal(pass_time(t), 1);
    assert_true(gangs[MOST_STATUS_WRITES + 1]->report.writing);
}

static void the_line_stands_still_without_leadership(void **state)
{
    struct stage *t = *state;
    struct gang *gangs[GANGS];

    add_backlog(t, gangs);
    scheduler_set_active(t->s, false);
    end_write(t, gangs[0], WRITE_DONE);
    assert_int_equal(pass_time(t), 0);
    scheduler_set_active(t->s, true);
    assert_int_equal(pass_time(t), 1);
}

static void a_disruption_does_not_wait_in_line(void **state)
{
    struct stage *t = *state;
    struct gang *gangs[GANGS];

    add_backlog(t, gangs);
    replace_text(&gangs[GANGS - 1]->report.disruption, "preempted");
    gang_touch(t->s, gangs[GANGS - 1]);
    assert_int_equal(pass_time(t), 1);
    assert_string_equal(gangs[GANGS - 1]->report.told.disruption, "preempted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(a_write_that_keeps_failing_goes_to_the_back_of_the_line),
        STAGE_TEST(a_gang_that_changes_keeps_its_place_and_tells_the_latest),
        STAGE_TEST(a_gang_that_has_gone_passes_its_turn_on),
        STAGE_TEST(the_line_stands_still_without_leadership),
        STAGE_TEST(a_disruption_does_not_wait_in_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
