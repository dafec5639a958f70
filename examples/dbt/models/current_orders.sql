{{ config(
    materialized='incremental', incremental_strategy='merge', unique_key='order_id',
    on_schema_change='append_new_columns'
) }}

select * from {{ ref('orders') }}
