// An OpenID provider: node identity-provider.mjs PACKAGES ISSUER CALLBACK CLIENT_SECRET
// Any name signs in with any password, as NAME@example.com of the groups NAME and system:masters.

import { createRequire } from "node:module";

const [packages, issuer, callback, secret] = process.argv.slice(2);
const { default: Provider } = await import(createRequire(`${packages}/`).resolve("oidc-provider"));

const provider = new Provider(issuer, {
  clients: [{ client_id: "hookline", client_secret: secret, redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], groups: ["groups"], profile: [] },
  pkce: { required: () => true },
  findAccount: (_, name) => ({
    accountId: name,
    claims: () => ({
      sub: name,
      email: `${name}@example.com`,
      email_verified: true,
      groups: [name, "system:masters"],
    }),
  }),
});
const { hostname, port } = new URL(issuer);
provider.listen(port, hostname);
