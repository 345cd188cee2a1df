"""The value network, the projected TD update (Eq. 6) and the error metrics, in NumPy."""
