CREATE TABLE region (r_regionkey int PRIMARY KEY, r_name text, r_comment text);
CREATE TABLE vendor (v_vendkey int PRIMARY KEY, v_name text, v_regionkey int REFERENCES region);
CREATE TABLE part (p_partkey int PRIMARY KEY, p_name text);
CREATE TABLE partvend (pv_partkey int REFERENCES part, pv_vendkey int REFERENCES vendor, PRIMARY KEY (pv_partkey, pv_vendkey));
CREATE TABLE orders (o_orderkey int PRIMARY KEY, o_comment text);
CREATE TABLE line (l_orderkey int REFERENCES orders, l_partkey int REFERENCES part, l_vendkey int REFERENCES vendor,
                   FOREIGN KEY (l_partkey, l_vendkey) REFERENCES partvend);
CREATE TABLE store (s_store_sk int PRIMARY KEY, s_store_name text);
CREATE TABLE store_sales (ss_store_sk int REFERENCES store, ss_quantity int);
CREATE TABLE hrEmployee (hrEmplId text PRIMARY KEY, hrEmplName text);
CREATE TABLE hrLeave (hrLvId text PRIMARY KEY, hrLvEmplId text REFERENCES hrEmployee);
CREATE TABLE tbl_cliente (id_cliente int PRIMARY KEY);
CREATE TABLE tbl_pedido (id_pedido int PRIMARY KEY, id_cliente int REFERENCES tbl_cliente);
