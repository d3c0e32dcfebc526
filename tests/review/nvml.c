/* Stands in for the driver's two libraries: card N is busy 90 - 40 N percent of the time, and this
 * process holds N + 1 GiB on it. With FAKE_MIG set, NVML has no utilisation, as on a slice. With
 * FAKE_CONTAINER set, its process ids are not ours, and card 1 fills once that file exists. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, UUID_BYTES = 16 };
static const uint64_t GIB = 1 << 30;

int cuDeviceGetCount(int *count)
{
    *count = 2;
    return 0;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return 0;
}

int cuDeviceGetUuid_v2(unsigned char *uuid, int device)
{
    memset(uuid, device, UUID_BYTES);
    return 0;
}

/* As the real one, it clears a large buffer, and keeps a little in it. */
static volatile char variables[13 << 20];

int nvmlInit_v2(void)
{
    for (size_t at = 0; at < sizeof variables; at += 4096)
        variables[at] = 0;
    variables[sizeof variables / 2] = 1;
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, intptr_t *card)
{
    *card = uuid[strlen(uuid) - 1] - '0';
    return strncmp(uuid, getenv("FAKE_MIG") ? "MIG-" : "GPU-", 4) ? NOT_FOUND : 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *card)
{
    *card = index;
    return index < 2 ? 0 : NOT_FOUND;
}

int nvmlDeviceGetUUID(intptr_t card, char *uuid, unsigned length)
{
    snprintf(uuid, length, "GPU-%d", (int)card);
    return 0;
}

int nvmlDeviceGetName(intptr_t card, char *name, unsigned length)
{
    snprintf(name, length, "Card %d", (int)card);
    return 0;
}

int nvmlDeviceGetUtilizationRates(intptr_t card, unsigned *percents)
{
    percents[0] = 90 - 40 * card;
    return getenv("FAKE_MIG") ? NOT_SUPPORTED : 0;
}

int nvmlDeviceGetMemoryInfo_v2(intptr_t card, uint64_t *memory)
{
    memory[1] = 80 * GIB;
    const char *sign = getenv("FAKE_CONTAINER");
    memory[4] = (card + 40 + (card == 1 && sign && !access(sign, F_OK))) * GIB;
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(intptr_t card, unsigned *count, uint64_t *process)
{
    *count = 1;
    process[0] = getenv("FAKE_CONTAINER") ? 4000000 : getpid();
    process[1] = (card + 1) * GIB;
    return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(intptr_t card, unsigned long long *millijoules)
{
    static unsigned long long counters[8];
    *millijoules = 5000000 + (counters[card] += 1000);
    return getenv("FAKE_MIG") || !variables[sizeof variables / 2] ? NOT_SUPPORTED : 0;
}
