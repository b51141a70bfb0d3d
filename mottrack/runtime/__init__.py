"""Running networks fast. Each is defined once, in torch, and runs in OpenVINO on a CPU and in torch on a GPU."""
