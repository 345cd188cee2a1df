"""A user's method, as release 26d988b documented the interface."""

import numpy as np


class Linear:
    def __init__(self, network, gamma, step_size, rng, pull=0.0):
        self.weights, self.gamma, self.pull = 0.01 * rng.normal(size=network.input_dim), gamma, pull
        self.trace = np.zeros(network.input_dim)

    def learn(self, rows):
        for i in range(len(rows)):
            ahead = 0 if rows.terminated[i] else self.gamma * rows.next_states[i] @ self.weights
            td_error = rows.rewards[i] + ahead - rows.states[i] @ self.weights
            self.trace += rows.states[i]
            self.weights += rows.step_sizes[i] * (td_error * self.trace - self.pull * self.weights)
            self.trace *= 0 if rows.ends[i] else self.gamma / 2

    def value(self, states):
        return states @ self.weights
