/* manifest: the Kubernetes objects in files, read as `kubectl apply -f` reads them. */
#pragma once

#include <jansson.h>

#include "pkg/base/arena.h"
#include "pkg/base/error.h"
#include "pkg/base/vec.h"
#include "pkg/json/path.h"

struct manifest {
    json_t *object;
    const char *kind;   /* never empty in a list of objects; NULL for a plain document */
    const char *origin; /* such as "job.yaml: line 12", where its document starts */
};

/* All zero is empty. It owns what its items point to. */
struct manifests {
    struct manifest *items;
    size_t len, cap;
    struct arena arena;
};

/* Appends the objects of a file, of standard input for "-", or of a folder's .yaml, .yml and .json
 * files. Lists are opened. Anything that is not an object with a kind is an error, and so is
 * finding no object at all. */
bool manifests_read(struct manifests *out, const char *path, struct error *err);
/* The same for files that need not hold objects, such as Helm values: each document as it is. */
bool manifests_read_documents(struct manifests *out, const char *path, struct error *err);
/* The first object of that kind and name, in any namespace; NULL if none, or if `name` is. */
const json_t *manifests_find(const struct manifests *manifests, const char *kind, const char *name);
void manifests_release(struct manifests *manifests);
