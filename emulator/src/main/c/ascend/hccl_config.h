/* HCCL's settings, from the environment and from a communicator's config. */
#ifndef EMU_HCCL_CONFIG_H
#define EMU_HCCL_CONFIG_H

#include "state.h"

typedef struct {
    uint64_t buffer_mib;
    uint32_t deterministic;
    bool on_vector_cores;
    int64_t connect_timeout, execution_timeout;
    char name[COMM_NAME_MAX_LENGTH];
} hccl_settings;

/* The config may be null. The environment is read once for the whole process. */
HcclResult hccl_read_settings(const HcclCommConfig *config, hccl_settings *settings);

#endif
