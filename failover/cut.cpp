#include "failover/cut.h"
