# hookline test -f deploy/examples/sqs-queue.yaml -f deploy/examples/tests/sqs-queue.yaml
tests:
  - name: each order has a group of its own
    events:
      - topic: orders/paid
        account: a.myshopify.com
        body: {id: 7}
        expect: {fulfilment: {group: shopify/a.myshopify.com/orders/7}}
