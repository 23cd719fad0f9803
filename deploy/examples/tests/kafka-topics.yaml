# hookline test -f deploy/examples/kafka-topics.yaml -f deploy/examples/tests/kafka-topics.yaml
tests:
  - name: the topic follows the event's, and the key names the order
    events:
      - topic: orders/paid
        account: a.myshopify.com
        body: {id: 7}
        expect: {events: {topic: shop.orders.paid, key: shopify/a.myshopify.com/orders/7}}
