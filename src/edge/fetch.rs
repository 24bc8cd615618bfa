//! Outgoing HTTP requests.

use std::io;

use http::{Request, Response};
use worker::{AbortController, Fetch, ResponseBody, js_sys::Uint8Array, web_sys};

use super::{headers, socket::read_past};

pub async fn fetch(request: Request<Vec<u8>>, most_bytes: usize) -> io::Result<Response<Vec<u8>>> {
    let controller = AbortController::default();
    let signal = controller.signal();
    let _abort = AbortOnDrop(Some(controller));
    let io_error = |error: worker::Error| io::Error::other(error.to_string());
    let request = to_runtime(request).map_err(io_error)?;
    let answer = Fetch::Request(request).send_with_signal(&signal).await.map_err(io_error)?;

    let mut response = Response::new(Vec::new());
    *response.status_mut() = answer.status_code().try_into().map_err(io::Error::other)?;
    *response.headers_mut() = headers::from_runtime(answer.headers()).map_err(io::Error::other)?;
    if let (_, ResponseBody::Stream(stream)) = answer.into_parts() {
        *response.body_mut() = read_past(Some(stream), most_bytes).await?;
    }
    if response.body().len() > most_bytes {
        let problem = format!("the response is over {most_bytes} bytes");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    Ok(response)
}

/// `worker::RequestInit` would send a method that it does not know as GET.
fn to_runtime(request: Request<Vec<u8>>) -> worker::Result<worker::Request> {
    let init = web_sys::RequestInit::new();
    init.set_method(request.method().as_str());
    init.set_headers(&headers::to_runtime(request.headers())?.0);
    init.set_redirect(web_sys::RequestRedirect::Manual);
    if !request.body().is_empty() {
        init.set_body(&Uint8Array::from(request.body().as_slice()));
    }
    Ok(web_sys::Request::new_with_str_and_init(&request.uri().to_string(), &init)?.into())
}

struct AbortOnDrop(Option<AbortController>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        if let Some(controller) = self.0.take() {
            controller.abort();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::{Either, select};
    use wasm_bindgen::prelude::*;
    use wasm_bindgen_test::wasm_bindgen_test;
    use worker::js_sys::{Promise, eval};

    use super::*;

    const START_SERVER: &str = r#"(async () => {
        const { once } = process.getBuiltinModule("node:events");
        const server = process.getBuiltinModule("node:http").createServer((request, response) => {
            const { url, method, headers } = request;
            if (url === "/echo") request.pipe(response.writeHead(201, { seen: method + headers.tag }));
            if (url === "/moved") response.writeHead(302, { location: "/echo" }).end();
            if (url === "/endless") response.write("x".repeat(100));
            if (url === "/cut") response.write("x", () => response.destroy());
        });
        await once(server.listen(0, "127.0.0.1").unref(), "listening");
        const asked = once(server, "request");
        const left = asked.then(([, response]) => once(response, "close"));
        return { origin: `http://127.0.0.1:${server.address().port}`, asked, left };
    })()"#;

    #[wasm_bindgen]
    extern "C" {
        type Server;
        #[wasm_bindgen(method, getter)]
        fn origin(this: &Server) -> String;
        /// The first request has come.
        #[wasm_bindgen(method, getter)]
        fn asked(this: &Server) -> Promise;
        /// Its exchange has ended.
        #[wasm_bindgen(method, getter)]
        fn left(this: &Server) -> Promise;
    }

    impl Server {
        async fn start() -> Self {
            Promise::from(eval(START_SERVER).unwrap()).await.unwrap().unchecked_into()
        }

        async fn get(&self, path: &str) -> io::Result<Response<Vec<u8>>> {
            fetch(Request::get(self.origin() + path).body(Vec::new()).unwrap(), 99).await
        }
    }

    #[wasm_bindgen_test]
    async fn method_headers_and_bytes_go_both_ways() {
        let url = Server::start().await.origin() + "/echo";
        let request = Request::builder().method("PURGE").uri(url).header("tag", "-7");
        let response = fetch(request.body(vec![0, 255, 10]).unwrap(), 3).await.unwrap();
        assert_eq!(response.status(), 201);
        assert_eq!(response.headers()["seen"], "PURGE-7");
        assert_eq!(response.body(), &[0, 255, 10]);
    }

    #[wasm_bindgen_test]
    async fn a_redirect_is_not_followed() {
        let response = Server::start().await.get("/moved").await.unwrap();
        assert_eq!(response.status(), 302);
        assert_eq!(response.headers()["location"], "/echo");
    }

    #[wasm_bindgen_test]
    async fn a_body_over_the_limit_fails_and_is_not_read_on() {
        let server = Server::start().await;
        assert_eq!(server.get("/endless").await.unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        server.left().await.unwrap();
    }

    #[wasm_bindgen_test]
    async fn a_cut_body_or_a_request_that_cannot_be_made_is_an_error() {
        assert!(Server::start().await.get("/cut").await.is_err());
        assert!(fetch(Request::get("/no-host").body(Vec::new()).unwrap(), 99).await.is_err());
    }

    #[wasm_bindgen_test]
    async fn dropping_it_ends_the_request() {
        let server = Server::start().await;
        let first = select(Box::pin(server.get("/silent")), server.asked().into_future()).await;
        assert!(matches!(first, Either::Right(_)));
        drop(first);
        server.left().await.unwrap();
    }
}
