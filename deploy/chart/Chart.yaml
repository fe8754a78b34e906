apiVersion: v2
name: kfdsim
description: Turns ordinary Kubernetes nodes into nodes with simulated AMD GPUs
type: application
version: 0.1.0
appVersion: 0.1.0
