apiVersion: v2
name: hookline
description: Receives webhooks, stores them, and delivers each to your services
type: application
version: 0.1.0
appVersion: 0.1.0
# Receivers drain behind a preStop sleep, which is on by default from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [webhooks, operator, shopify, stripe]
