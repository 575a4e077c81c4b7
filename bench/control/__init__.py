"""Programs whose control flow is random, or depends on parameters."""
