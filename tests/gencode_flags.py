"""nvcc's flags for machine code and for PTX, by the architecture's number."""

G = "-gencode arch=compute_{0},code=sm_{0}".format
P = "-gencode arch=compute_{0},code=compute_{0}".format
LOOP = (
    'foreach(g ${GPUS})\n  list(APPEND NV "-gencode=arch=compute_${g},code=sm_${g}")\n'
    "endforeach()\n"
)
