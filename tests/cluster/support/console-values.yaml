# The addresses are those in people.rs.
console:
  enabled: true
  url: http://10.96.0.99
  oidc:
    issuer: http://10.250.0.1:4600
    clientId: hookline
    clientSecretFrom: {secretKeyRef: {name: oidc, key: secret}}
