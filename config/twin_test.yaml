# Two classes with the same true output: with ideal op-amps only the product of R4 and C2 matters,
# and each class scales one of them after its tolerance is drawn. Any score above 50% is a leak.
title: Twin test
netlist: ../circuits/biquad_highpass.cir
subcircuits:
  opamp_linear: opamp_ideal
probes:
  - v(out)
window:
  stop: 2m
  samples: 400
  settle: false
faults:
  - parts: [R4, C2]
    deviation: +50%
    keep_tolerance: true
runs: 200
instrument:
  noise:
    voltage: 5m
  bits: 12
  jitter: 0.1u
engine: ngspice
protocols: [bench, paper]
