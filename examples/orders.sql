-- Makes the walkthrough's input.
COPY (
    SELECT i AS order_id,
           (hash(i) % 50000)::INTEGER AS customer_id,
           DATE '2024-01-01' + (i // 2400)::INTEGER AS order_date,
           (hash(i, 'amount') % 50000 / 100)::DECIMAL(9, 2) AS amount,
           ['placed', 'shipped', 'delivered'][1 + i % 3] AS status
    FROM range(1, 842120) AS numbers(i)
) TO 'raw/orders.parquet';
