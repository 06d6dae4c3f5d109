#pragma once
// Each unit that includes this has a reference of its own.
texture<float> per_unit;
