apiVersion: v2
name: coilwatch
description: Fault diagnosis for dry-type power transformers, against an existing Kafka
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0" # for the sleep before a container stops
