{{ config(materialized='incremental', incremental_strategy='append', partitioned_by='order_date') }}

select order_id, order_date, amount from {{ ref('orders') }}
{% if is_incremental() %}
where order_id > (select max(order_id) from {{ this }})
{% endif %}
