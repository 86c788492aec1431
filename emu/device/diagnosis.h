#ifndef SUNZI_EMU_DEVICE_DIAGNOSIS_H
#define SUNZI_EMU_DEVICE_DIAGNOSIS_H

#include "emu/device/driver.h"
#include "emu/engine.h"

enum { DIAGNOSIS_SIZE = 512 };

// Says why loading the kernels on `device` ended in `result`.
void sunzi_diagnose(char text[DIAGNOSIS_SIZE], const struct driver *cu, const struct sunzi_device *device,
                    CUresult result);

#endif
