"""A random job on the stand-in, with mixed shapes and drift. It prints its true device time."""

import math
import random
import sys

from cuda_driver import function, launch, pop_label, push_label, start

random.seed(seed := int(sys.argv[1]))
start()
kernels = []
for index in range(random.randint(5, 40)):
    usual_ns, spread = math.exp(random.uniform(7.6, 13)), random.random() < 1 / 3
    layers = [
        usual_ns * math.exp(spread * random.uniform(-1, 1)) for _ in range(random.randint(1, 8))
    ]
    drift = random.choice([0, random.uniform(-0.4, 1)])
    kernels.append((function(f"k{index}_takes_argument"), layers, drift, random.random()))
steps, truth = 4000 // len(kernels), 0
sizes = random.randint(2, steps) if seed % 3 == 2 else 1
for step in range(steps):
    size = random.randint(1, sizes)
    push_label(f"step{step}" if seed % 3 == 1 else "steps")
    for handle, layers, drift, power in kernels:
        for layer_ns in layers:
            ns = int(
                layer_ns
                * (size / sizes) ** power
                * (1 + drift * step / steps)
                * random.gauss(1, 0.05)
            )
            launch(handle, grid=(size, 1, 1), value=ns)
            truth += ns
    pop_label()
print(truth)
