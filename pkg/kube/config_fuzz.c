/* Loading runs no plugin and opens no connection. It covers the YAML reader too. */
#include <sys/mman.h>
#include <unistd.h>

#include "pkg/base/alloc.h"
#include "pkg/json/testing/mutate.h"
#include "pkg/kube/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("kubeconfig", 0);
    char *path = xasprintf("/proc/self/fd/%d", file);
    struct error err = {0};

    fuzz_expect(write(file, data, size) == (ssize_t)size, "the input can be stored");
    struct kube_config *config = kube_config_load(&(struct kube_config_source){.path = path}, &err);

    fuzz_expect(config ? !text_is_empty(config->server) && config->namespace : err.text[0] != '\0',
                "there is a server, or else a reason");
    kube_config_free(config);
    free(path);
    close(file);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_json(data, size, room, seed);
}
