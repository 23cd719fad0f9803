# hookline test -f deploy/examples/warehouse.yaml -f deploy/examples/tests/warehouse.yaml
tests:
  - name: orders become rows, and products do not
    events:
      - topic: orders/paid
        body: {id: 7, total_price: "42.00"}
        expect: {warehouse: sent}
      - topic: products/update
        body: {id: 1}
        expect: {warehouse: not_routed}
