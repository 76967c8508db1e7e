#include "scheduler/model/survey.h"

#include "scheduler/model/match.h"

enum { MOST_SURVEY_BYTES = 8 << 20, DEVICES_PER_VISIT = 4 };

static uint16_t visit(struct survey *survey, uint32_t id)
{
    const struct node *node = survey->cluster->nodes.items[id];
    uint64_t work = survey->cluster->inventory.work;
    uint32_t room = node ? match_room(node, survey->shape) : 0;

    survey->cluster->survey_visits +=
        1 + (survey->cluster->inventory.work - work) / DEVICES_PER_VISIT;
    return (uint16_t)room;
}

static void update(struct survey *survey, uint32_t id)
{
    survey->total -= survey->room[id];
    survey->room[id] = visit(survey, id);
    survey->total += survey->room[id];
}

static void cover_all_nodes(struct survey *survey)
{
    struct cluster *c = survey->cluster;
    size_t added = c->nodes.len - survey->n_nodes;

    if (added == 0 && survey->room)
        return;
    survey->room = xreallocarray(survey->room, c->nodes.len, sizeof *survey->room);
    memset(survey->room + survey->n_nodes, 0, added * sizeof *survey->room);
    survey->n_nodes = c->nodes.len;
    c->survey_bytes += added * sizeof *survey->room;
}

/* The total stays, for survey_bound. */
static void evict(struct survey *survey)
{
    survey->cluster->survey_bytes -= survey->n_nodes * sizeof *survey->room;
    list_remove(&survey->by_use);
    free(survey->room);
    survey->room = NULL;
    survey->n_nodes = 0;
}

static bool can_replay(const struct cluster *c, const struct survey *survey)
{
    return c->version - survey->version <= MIN(CHANGE_LOG_LENGTH, c->nodes.len);
}

const struct survey *survey_of(struct cluster *c, struct shape *shape)
{
    if (!shape->survey) {
        shape->survey = xmalloc(sizeof *shape->survey);
        *shape->survey = (struct survey){.cluster = c, .shape = shape};
    }
    struct survey *survey = shape->survey;
    bool replay = survey->room && can_replay(c, survey);

    if (!survey->room)
        survey->total = 0;
    list_remove(&survey->by_use);
    cover_all_nodes(survey);
    LIST_EACH (oldest, &c->surveys, struct survey, by_use) {
        if (c->survey_bytes <= MOST_SURVEY_BYTES)
            break;
        evict(oldest);
    }
    list_append(&c->surveys, &survey->by_use);

    if (replay) {
        for (uint64_t v = survey->version; v < c->version; v++)
            update(survey, c->changes[v % CHANGE_LOG_LENGTH]);
    } else {
        for (uint32_t id = 0; id < survey->n_nodes; id++)
            update(survey, id);
    }
    survey->version = c->version;
    return survey;
}

uint64_t survey_bound(struct cluster *c, struct shape *shape, uint64_t enough)
{
    struct survey *survey = shape->survey;

    if (!survey || survey->room || !can_replay(c, survey))
        return survey_of(c, shape)->total;
    /* What a changed node had before is forgotten, so all that it has now counts as gained. */
    for (; survey->version < c->version; survey->version++)
        survey->total += visit(survey, c->changes[survey->version % CHANGE_LOG_LENGTH]);
    return survey->total < enough ? survey->total : survey_of(c, shape)->total;
}

void survey_forget(struct shape *shape)
{
    if (shape->survey)
        evict(shape->survey);
    free(shape->survey);
    shape->survey = NULL;
}
