"""What the benchmarks share: simulated plants and faults, baselines, senders, browsers and a webhook receiver."""
