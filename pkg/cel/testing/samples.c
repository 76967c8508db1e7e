#include "pkg/cel/testing/samples.h"

#include "pkg/base/alloc.h"

static const struct cel_field card[] = {
    {"type", CEL_STRING, "gpu"},
    {"productName", CEL_STRING, "NVIDIA A100-SXM4-80GB"},
    {"architecture", CEL_STRING, "Ampere"},
    {"index", CEL_INT, "2"},
    {"healthy", CEL_BOOL, "true"},
    {"gpu.nvidia.com/driverVersion", CEL_VERSION, "550.54.15"},
    {"resource.kubernetes.io/pcieRoot", CEL_STRING, "pci0000:00"},
    {"memory", CEL_QUANTITY, "80Gi"},
    {"power", CEL_QUANTITY, "400500m"},
};

static const struct cel_field slice[] = {
    {"type", CEL_STRING, "mig"},
    {"productName", CEL_STRING, "NVIDIA H100 PCIe"},
    {"architecture", CEL_STRING, "Hopper"},
    {"profile", CEL_STRING, "1g.10gb"},
    {"driverVersion", CEL_VERSION, "560.0.0-rc.1+b7"},
    {"memory", CEL_QUANTITY, "9984Mi"},
    {"multiprocessors", CEL_QUANTITY, "14"},
};

static const struct cel_field nic[] = {
    {"type", CEL_INT, "-7"},
    {"resource.kubernetes.io/pcieRoot", CEL_STRING, "pci0000:80"},
};

static const struct cel_field oddity[] = {
    {"type", CEL_STRING, "gpu"},      {"lanes", CEL_OTHER, NULL},
    {"index", CEL_INT, "1"},          {"gpu.nvidia.com/index", CEL_INT, "2"},
    {"count", CEL_INT, "many"},       {"driverVersion", CEL_VERSION, "550"},
    {"memory", CEL_QUANTITY, "16Ei"},
};

const struct cel_device sample_card = {"gpu.nvidia.com", card, COUNT_OF(card), false};
const struct cel_device sample_slice = {"gpu.nvidia.com", slice, COUNT_OF(slice), false};
const struct cel_device sample_nic = {"nic.example.com", nic, COUNT_OF(nic), true};
const struct cel_device sample_oddity = {"gpu.nvidia.com", oddity, COUNT_OF(oddity), false};
