#pragma once

#define ASSENT_VERSION "0.1.0"
