order: 120
title: SIDA
summary: A Siamese convolutional network, trained to classify cells and to match types across batches.
module: sida.methods.sida
input: PCA of each batch
labels: collapsed
citation: Sun & Qiu 2023, Communications Biology
cost: 10
gpu: true
settings: {steps: 7000, minibatch: 64, learning_rate: 0.002, cap: 800}
