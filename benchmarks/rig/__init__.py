"""What the benchmarks of a running site share: a simulated plant, its senders, browsers and a webhook receiver."""
