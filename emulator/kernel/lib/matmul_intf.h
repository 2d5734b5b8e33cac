// The Matmul object. As on the device, kernel_operator.h does not bring it.
#pragma once

#include "../cube/matmul/registration.h"
#include "kernel_operator.h"
