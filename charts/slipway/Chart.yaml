apiVersion: v2
name: slipway
description: Takes a change to production through git and Argo CD, and tells the truth about what happened.
type: application
version: 0.2.0
appVersion: 0.2.0
