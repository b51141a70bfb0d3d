"""Motion models: the Kalman propagator and camera-motion estimation."""
